package dev.sluice.edge.downstream;

import static java.util.Objects.requireNonNull;

import dev.sluice.edge.backpressure.Deadline;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpServerUpgradeHandler;
import io.netty.handler.codec.http2.DefaultHttp2GoAwayFrame;
import io.netty.handler.codec.http2.DefaultHttp2ResetFrame;
import io.netty.handler.codec.http2.DefaultHttp2WindowUpdateFrame;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Connection;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Frame;
import io.netty.handler.codec.http2.Http2FrameCodec;
import io.netty.handler.codec.http2.Http2FrameStream;
import io.netty.handler.codec.http2.Http2FrameStreamException;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2HeadersFrame;
import io.netty.handler.codec.http2.Http2ResetFrame;
import io.netty.handler.codec.http2.HttpConversionUtil;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Sees what a connection's codec makes of it. If that is HTTP/2, it tells the connection what is decoded, and watches for floods. If it is
 * HTTP/1, it takes away the upgrade to HTTP/2 and leaves: Java's client asks for that unbidden, and Netty would answer
 * 413 to each such request with a body.
 */
@SuppressWarnings("FutureReturnValueIgnored")
final class Http2Handler extends ChannelInboundHandlerAdapter {

    /** Bodies that wait for a slow upstream may take this much before they hold up the connection's other streams. */
    private static final int CONNECTION_WINDOW = 1024 * 1024;

    /** How long requests that a client sent before it heard of a shutdown have to arrive. */
    private static final Duration GOAWAY_NOTICE = Duration.ofSeconds(1);

    private static final String BROKEN = "A client broke the rules of HTTP/2";

    private final ConnectionHandler connection;
    private final EdgeContext edge;
    private final RapidResets resets;
    private @Nullable ChannelHandlerContext context;
    private @Nullable Http2Connection state;
    private int latestStream;
    private boolean isGoingAway;
    private boolean isFlooded;

    /** When the bytes that are being decoded were read; 0 between reads. Decoding a flood itself takes time. */
    private long readAt;

    Http2Handler(ConnectionHandler connection, EdgeContext edge) {
        this.connection = connection;
        this.edge = edge;
        this.resets = new RapidResets(edge.settings().maxResets());
    }

    @Override
    public void handlerAdded(ChannelHandlerContext added) {
        context = added;
    }

    @Override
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
            resets.opened(latestStream, readAt());
            if (!isARequest(head.headers())) {
                reset(head.stream(), Http2Error.PROTOCOL_ERROR, context);
                return;
            }
        } else if (message instanceof Http2ResetFrame reset) {
            countReset(reset.stream().id(), context);
        }
        context.fireChannelRead(message);
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        readAt = 0;
        context.fireChannelReadComplete();
    }

    private long readAt() {
        if (readAt == 0) {
            readAt = requireNonNull(context).executor().ticker().nanoTime();
        }
        return readAt;
    }

    /** Ends a connection that floods. Its running streams get some time, in case the client is honest after all. */
    private void countReset(int stream, ChannelHandlerContext context) {
        if (!isFlooded
                && resets.isFlood(stream, readAt())
                && !edge.buffers().addresses().isFromTrustedProxy(context.channel())) {
            isFlooded = true;
            edge.log().warn("An HTTP/2 connection was closed to stay within sluice.edge.max-resets");
            context.close();
            new Deadline(context.channel(), connection::closeNow)
                    .set(edge.settings().clientTimeout());
        }
    }

    /** Asks the client to open no more streams, takes those that are on their way, and closes when all have ended. */
    void goAway() {
        ChannelHandlerContext own = requireNonNull(context);
        if (!isGoingAway && !requireNonNull(state).goAwaySent()) {
            isGoingAway = true;
            own.writeAndFlush(new DefaultHttp2GoAwayFrame(Http2Error.NO_ERROR).setExtraStreamIds(Integer.MAX_VALUE));
            new Deadline(own.channel(), () -> {
                        own.writeAndFlush(new DefaultHttp2GoAwayFrame(Http2Error.NO_ERROR));
                        own.close();
                    })
                    .set(GOAWAY_NOTICE);
        }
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

    /** Resets a stream that has broken the rules. For a connection, the codec goes on to close it. */
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
        if (error instanceof Http2FrameStreamException breach) {
            reset(breach.stream(), breach.error(), context);
        } else if (Http2CodecUtil.getEmbeddedHttp2Exception(error) != null) {
            edge.log().warn(BROKEN);
        } else {
            context.fireExceptionCaught(error);
        }
    }

    /** Tells the client and the stream's request. Netty's own way would log the error with a stack trace. */
    private void reset(Http2FrameStream stream, Http2Error error, ChannelHandlerContext context) {
        edge.log().warn(BROKEN);
        context.fireChannelRead(new DefaultHttp2ResetFrame(error).stream(stream));
        context.writeAndFlush(new DefaultHttp2ResetFrame(error).stream(stream));
        countReset(stream.id(), context);
    }

    /** What streams have received and not yet passed on. */
    int unreadBodies() {
        return state == null ? 0 : state.local().flowController().unconsumedBytes(state.connectionStream());
    }
}
