package dev.sluice.edge.downstream;

import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Prepares each request of an HTTP/1 connection as it is decoded, before Reactor Netty reads its host or queues it.
 *
 * <p>Reactor Netty closes a connection after the next response once it has seen a request that asks for that, even if
 * pipelined requests come between. So it is never shown one, and {@link RequestHandler} closes after the right response.
 */
final class Http1Handler extends ChannelInboundHandlerAdapter {

    /** Stands for a chunk that cannot be decoded. Reactor Netty would take that for the proper end of the body. */
    static final HttpContent BROKEN_CHUNK = new DefaultHttpContent(Unpooled.EMPTY_BUFFER);

    private final boolean isForwardAuth;
    private @Nullable HttpRequest latest;
    private @Nullable HttpRequest last;
    private boolean isPastLast;

    Http1Handler(boolean isForwardAuth) {
        this.isForwardAuth = isForwardAuth;
    }

    /** Whether the connection ends with the response to this request. */
    @SuppressWarnings("ReferenceEquality")
    boolean isLast(HttpRequest request) {
        return request == last;
    }

    /** The request that is being decoded, if any. */
    @Nullable
    HttpRequest latest() {
        return latest;
    }

    /** Whether the client has sent more after its last request. */
    boolean isPastLast() {
        return isPastLast;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        isPastLast |= last != null && message instanceof HttpRequest;
        if (isPastLast) {
            ReferenceCountUtil.release(message);
            return;
        }
        if (message instanceof HttpRequest head) {
            latest = head;
            takeHostFromTarget(head);
            if (!HttpUtil.isKeepAlive(head) || hasDoubtfulEnd(head)) {
                last = head;
                List<String> options = new ArrayList<>(HopByHop.optionsOf(head.headers()));
                options.remove("close");
                options.add("keep-alive");
                head.headers().set(HttpHeaderNames.CONNECTION, String.join(",", options));
            }
        } else if (message instanceof HttpContent chunk && chunk.decoderResult().isFailure()) {
            chunk.release();
            last = latest;
            isPastLast = true;
            context.fireChannelRead(BROKEN_CHUNK);
            return;
        } else if (message instanceof LastHttpContent) {
            latest = null;
        }
        context.fireChannelRead(message);
    }

    /** Whether the next request cannot be told from this one's body. A proxy that only asks may announce a body and send none. */
    private boolean hasDoubtfulEnd(HttpRequest head) {
        return isForwardAuth
                && (head.headers().contains(HttpHeaderNames.TRANSFER_ENCODING)
                        || !head.headers()
                                .get(HttpHeaderNames.CONTENT_LENGTH, "0")
                                .equals("0"));
    }

    /** An absolute target's host replaces the Host header. A missing or repeated header stays, to be refused. */
    private static void takeHostFromTarget(HttpRequest head) {
        String authority = RequestTarget.authorityOf(head.uri());
        int hosts = authority == null
                ? 0
                : head.headers().getAll(HttpHeaderNames.HOST).size();
        if (authority != null
                && (hosts == 1 || (hosts == 0 && head.protocolVersion().equals(HttpVersion.HTTP_1_0)))) {
            head.headers().set(HttpHeaderNames.HOST, authority);
        }
    }
}
