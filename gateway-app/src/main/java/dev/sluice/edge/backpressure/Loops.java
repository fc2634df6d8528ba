package dev.sluice.edge.backpressure;

import io.netty.channel.Channel;

/** Gets work onto a channel's event loop, where it nearly always is already. */
public final class Loops {
    private Loops() {}

    public static void run(Channel channel, Runnable work) {
        if (channel.eventLoop().inEventLoop()) {
            work.run();
        } else {
            channel.eventLoop().execute(work);
        }
    }
}
