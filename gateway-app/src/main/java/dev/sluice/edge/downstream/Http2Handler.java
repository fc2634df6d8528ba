package dev.sluice.edge.downstream;

import dev.sluice.internal.overload.CountedLog;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpServerUpgradeHandler;
import io.netty.handler.codec.http2.DefaultHttp2ResetFrame;
import io.netty.handler.codec.http2.DefaultHttp2WindowUpdateFrame;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Connection;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Frame;
import io.netty.handler.codec.http2.Http2FrameCodec;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2HeadersFrame;
import io.netty.handler.codec.http2.HttpConversionUtil;
import org.jspecify.annotations.Nullable;

/**
 * Sees what a connection's codec makes of it. If that is HTTP/2, it tells the connection what is decoded. If it is
 * HTTP/1, it takes away the upgrade to HTTP/2 and leaves: Java's client asks for that unbidden, and Netty would answer
 * 413 to each such request with a body.
 */
final class Http2Handler extends ChannelInboundHandlerAdapter {

    /** Bodies that wait for a slow upstream may take this much before they hold up the connection's other streams. */
    private static final int CONNECTION_WINDOW = 1024 * 1024;

    private static final String BROKEN = "A client broke the rules of HTTP/2";

    private final ConnectionHandler connection;
    private final CountedLog log;
    private @Nullable Http2Connection state;
    private int latestStream;

    Http2Handler(ConnectionHandler connection, CountedLog log) {
        this.connection = connection;
        this.log = log;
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
        if (message instanceof Http2HeadersFrame head && head.stream().id() > latestStream) {
            latestStream = head.stream().id();
            if (!isARequest(head.headers())) {
                log.warn(BROKEN);
                context.writeAndFlush(new DefaultHttp2ResetFrame(Http2Error.PROTOCOL_ERROR).stream(head.stream()));
                return;
            }
        }
        context.fireChannelRead(message);
    }

    /**
     * Whether these headers make a request. Left to find out by itself, Netty leaks a buffer or keeps the stream open,
     * which no cap would count.
     */
    private static boolean isARequest(Http2Headers headers) {
        try {
            HttpConversionUtil.toHttpRequest(0, headers, true);
            return headers.status() == null;
        } catch (Http2Exception | RuntimeException malformed) {
            return false;
        }
    }

    /** The codec goes on to reset the stream or close the connection by itself. */
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
        Http2Exception breach = Http2CodecUtil.getEmbeddedHttp2Exception(error);
        if (breach == null) {
            context.fireExceptionCaught(error);
        } else if (breach.error() != Http2Error.STREAM_CLOSED) {
            // That one is honest: an upload that was answered early still has data on its way.
            log.warn(BROKEN);
        }
    }

    /** What streams have received and not yet passed on. */
    int unreadBodies() {
        return state == null ? 0 : state.local().flowController().unconsumedBytes(state.connectionStream());
    }
}
