package dev.sluice.edge.downstream;

import dev.sluice.edge.backpressure.Deadline;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.DuplexChannel;
import io.netty.util.ReferenceCountUtil;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/**
 * Reads and drops a client's input for a moment before its connection is closed. A socket that is closed with input unread
 * sends a reset, which can destroy the response before it is read.
 */
@SuppressWarnings("FutureReturnValueIgnored")
final class LingeringClose extends ChannelDuplexHandler {

    static final Duration TIMEOUT = Duration.ofSeconds(2);

    private final BooleanSupplier mayHaveUnreadInput;
    private boolean isLingering;

    LingeringClose(BooleanSupplier mayHaveUnreadInput) {
        this.mayHaveUnreadInput = mayHaveUnreadInput;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (isLingering) {
            ReferenceCountUtil.release(message);
        } else {
            context.fireChannelRead(message);
        }
    }

    @Override
    public void close(ChannelHandlerContext context, ChannelPromise promise) {
        if (!(context.channel() instanceof DuplexChannel socket
                && socket.isActive()
                && (isLingering || mayHaveUnreadInput.getAsBoolean()))) {
            context.close(promise);
            return;
        }
        socket.closeFuture().addListener(closed -> promise.trySuccess());
        if (!isLingering) {
            isLingering = true;
            new Deadline(socket, context::close).set(TIMEOUT);
            socket.shutdownOutput();
            socket.config().setAutoRead(true);
        }
    }
}
