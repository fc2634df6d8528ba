package dev.sluice.edge.client;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpServerUpgradeHandler;
import io.netty.handler.codec.http2.DefaultHttp2WindowUpdateFrame;
import io.netty.handler.codec.http2.Http2Connection;
import io.netty.handler.codec.http2.Http2Frame;
import io.netty.handler.codec.http2.Http2FrameCodec;
import org.jspecify.annotations.Nullable;

/**
 * Sees what a connection's codec makes of it. If that is HTTP/2, it tells the connection what is decoded. If it is
 * HTTP/1, it takes away the upgrade to HTTP/2 and leaves: Java's client asks for that unbidden, and Netty would answer
 * 413 to each such request with a body.
 */
final class Http2Handler extends ChannelInboundHandlerAdapter {

    /** Bodies that wait for a slow upstream may take this much before they hold up the connection's other streams. */
    private static final int CONNECTION_WINDOW = 1024 * 1024;

    private final ConnectionHandler connection;
    private @Nullable Http2Connection state;

    Http2Handler(ConnectionHandler connection) {
        this.connection = connection;
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (!(message instanceof Http2Frame)) {
            context.pipeline().remove(HttpServerUpgradeHandler.class);
            context.fireChannelRead(message);
            context.pipeline().remove(this);
            return;
        }
        if (state == null) {
            state = context.pipeline().get(Http2FrameCodec.class).connection();
            context.writeAndFlush(new DefaultHttp2WindowUpdateFrame(CONNECTION_WINDOW));
        }
        connection.decodedFrame(this);
        context.fireChannelRead(message);
    }

    /** What streams have received and not yet passed on. */
    int unreadBodies() {
        return state == null ? 0 : state.local().flowController().unconsumedBytes(state.connectionStream());
    }
}
