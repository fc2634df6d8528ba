package dev.sluice.edge.backpressure;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.util.ReferenceCountUtil;
import java.util.ArrayDeque;
import java.util.Queue;

/** The far end of a channel, which completes writes only when it is told to. */
public final class SlowPeer extends ChannelOutboundHandlerAdapter {

    private final Queue<ChannelPromise> waiting = new ArrayDeque<>();

    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
        ReferenceCountUtil.release(message);
        waiting.add(promise);
    }

    /** Takes what has been written so far. */
    public void take() {
        for (int left = waiting.size(); left > 0; left--) {
            waiting.remove().setSuccess();
        }
    }
}
