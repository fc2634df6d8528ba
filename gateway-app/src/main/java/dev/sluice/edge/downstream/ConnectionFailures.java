package dev.sluice.edge.downstream;

import dev.sluice.internal.log.CountedLog;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslHandshakeCompletionEvent;
import java.io.IOException;
import org.springframework.core.NestedExceptionUtils;

/**
 * Closes a connection that has failed below HTTP: in its socket, its PROXY protocol header or TLS. Further on, Netty
 * would log each with a stack trace and the client's bytes.
 */
@SuppressWarnings("FutureReturnValueIgnored")
final class ConnectionFailures extends ChannelInboundHandlerAdapter {

    private final CountedLog log;

    ConnectionFailures(CountedLog log) {
        this.log = log;
    }

    /** Closes the connection. A reset is how many clients leave, and is not worth a line. */
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
        if (!(error instanceof IOException)) {
            log.warn("A client's connection failed: "
                    + NestedExceptionUtils.getMostSpecificCause(error)
                            .getClass()
                            .getName());
        }
        context.close();
    }

    /**
     * Drops the news of a failed handshake. A handshake that fails has closed the connection, and was an exception too
     * unless the client just left.
     */
    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (!(event instanceof SslHandshakeCompletionEvent handshake) || handshake.isSuccess()) {
            context.fireUserEventTriggered(event);
        }
    }
}
