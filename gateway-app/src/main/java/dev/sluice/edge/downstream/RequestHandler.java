package dev.sluice.edge.downstream;

import static java.util.Objects.requireNonNull;

import dev.sluice.edge.backpressure.Backpressure;
import dev.sluice.edge.backpressure.Deadline;
import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.internal.lifecycle.EndReason;
import dev.sluice.internal.policy.ResponseFormat;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.Refusal;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http2.Http2ResetFrame;
import io.netty.handler.codec.http2.Http2StreamChannel;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import reactor.netty.Connection;
import reactor.netty.NettyPipeline;

/**
 * Follows the requests of an HTTP/1 connection, one after another, or the one of an HTTP/2 stream. It ends a request whose
 * client stops sending or reading.
 */
@SuppressWarnings("FutureReturnValueIgnored")
final class RequestHandler extends ChannelDuplexHandler implements Backpressure.Listener {

    private static final String NAME = "sluice.requests";

    private final Channel channel;
    private final ConnectionHandler connection;
    private final EdgeContext edge;
    private final Backpressure backpressure;
    private final @Nullable Http1Handler http1;
    private final Deadline toSend;
    private final Deadline toRead;
    private @Nullable ClientRequest request;
    private boolean inBody;
    private boolean closesUnasked;
    private @Nullable Channel tunnel;

    private RequestHandler(Channel channel, ConnectionHandler connection, EdgeContext edge) {
        this.channel = channel;
        this.connection = connection;
        this.edge = edge;
        this.backpressure = new Backpressure(
                edge.buffers().budget().reservation(() -> request == null ? connection.owner() : request.owner()),
                this);
        this.http1 = channel instanceof Http2StreamChannel ? null : new Http1Handler(edge.forwardAuth() != null);
        this.toSend = new Deadline(channel, this::bodyTimedOut);
        this.toRead = new Deadline(channel, this::readingTimedOut);
    }

    /** Adds one behind Reactor Netty's traffic handler, which holds a pipelined request back until its turn. */
    static RequestHandler addTo(ChannelPipeline pipeline, ConnectionHandler connection, EdgeContext edge) {
        RequestHandler handler = new RequestHandler(pipeline.channel(), connection, edge);
        pipeline.addAfter(NettyPipeline.HttpTrafficHandler, NAME, handler).addBefore(NAME, null, handler.backpressure);
        if (handler.http1 != null) {
            pipeline.addBefore(NettyPipeline.HttpTrafficHandler, null, handler.http1);
        }
        if (edge.forwardAuth() != null) {
            pipeline.addAfter(
                    NettyPipeline.HttpTrafficHandler, null, edge.forwardAuth().refusals());
        }
        return handler;
    }

    static ClientRequest currentOn(Channel channel) {
        return requireNonNull(channel.pipeline().get(RequestHandler.class).request);
    }

    Channel channel() {
        return channel;
    }

    ConnectionHandler connection() {
        return connection;
    }

    boolean isInBody() {
        return inBody || tunnel != null;
    }

    boolean mayHaveUnreadInput() {
        return inBody || closesUnasked || (http1 != null && http1.isPastLast());
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (tunnel != null) {
            tunnel.writeAndFlush(message);
            return;
        }
        if (message == Http1Handler.BROKEN_CHUNK) {
            context.fireExceptionCaught(
                    new UncountableRequestException("The body has a chunk that is not valid HTTP."));
            return;
        }
        if (message instanceof HttpRequest head) {
            request = new ClientRequest(this, edge, head);
            inBody = true;
            connection.decoded(request.size(), true);
            connection.setBusy(this, true);
        }
        if (message instanceof HttpContent content) {
            connection.decoded(content.content().readableBytes(), false);
        }
        if (message instanceof LastHttpContent) {
            inBody = false;
            toSend.clear();
            connection.bodyEnded();
        }
        context.fireChannelRead(message);
    }

    /**
     * Starts the wait for a body. The wait for a body starts again each time that more of it is asked for. A gRPC
     * stream may be quiet.
     */
    @Override
    public void read(ChannelHandlerContext context) {
        if (inBody && request != null && !request.isGrpc()) {
            toSend.set(edge.settings().clientTimeout());
        }
        context.read();
    }

    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
        if (message instanceof HttpResponse response && response.status().code() == HttpStatus.CONTINUE.value()) {
            context.write(message, promise);
        } else if (request == null && message instanceof FullHttpResponse response) {
            closesUnasked = true;
            context.write(RawResponses.explained(response, format(), edge), promise);
        } else {
            if (request != null && message instanceof HttpResponse response) {
                request.answer(response);
                announceClose(response, request);
            }
            if (message instanceof LastHttpContent) {
                end();
            }
            context.write(message, promise);
        }
    }

    /** Says in a response if it is the last of its connection. */
    private void announceClose(HttpResponse response, ClientRequest to) {
        if (http1 != null && !response.status().equals(HttpResponseStatus.SWITCHING_PROTOCOLS)) {
            closesUnasked = edge.isDraining() || !HttpUtil.isKeepAlive(response);
            if (closesUnasked || http1.isLast(to.head())) {
                response.headers().set(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE);
            }
        }
    }

    /** Closes a stream that was reset. Netty would keep it open until its data has been read, which may be never. */
    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof Http2ResetFrame) {
            // Closed before the codec has dealt with the reset, the stream would answer it with another.
            context.executor().execute(channel::close);
        }
        context.fireUserEventTriggered(event);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        if (request != null && inBody && !request.isGrpc()) {
            edge.log().warn("A request was cut off before the end of its body");
        }
        end();
        context.fireChannelInactive();
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        end();
    }

    void setSource(ClientRequest of, Connection upstream) {
        if (of.equals(request)) {
            backpressure.setSource(upstream);
        }
    }

    void switchProtocols(Channel upstream) {
        tunnel = upstream;
        channel.pipeline().remove(NettyPipeline.HttpTrafficHandler);
        channel.pipeline().remove(HttpServerCodec.class);
        drain();
    }

    /** At shutdown, chooses when a WebSocket is closed. Any other request is waited for. */
    void drain() {
        if (tunnel != null && edge.isDraining()) {
            new Deadline(channel, () -> cut(EndReason.SHUTDOWN)).set(edge.timeLeftForWebSocket());
        }
    }

    /** Ends its request at shutdown. A gRPC client takes a closed connection for UNAVAILABLE, but a reset for its own doing. */
    void cutOff() {
        if (request != null && request.isGrpc()) {
            request.end(EndReason.SHUTDOWN);
        } else {
            cut(EndReason.SHUTDOWN);
        }
    }

    void cut(ClientRequest which, EndReason reason) {
        if (which.equals(request)) {
            cut(reason);
        }
    }

    /** Ends the request, if there is one, and closes. The request may have run, so the answer invites no retry. */
    private void cut(EndReason reason) {
        if (request != null) {
            request.end(reason);
            if (!request.isAnswered()) {
                refuseAndClose(Refusal.plain(
                        HttpStatus.BAD_GATEWAY, Map.of(), "The gateway stopped waiting for the upstream."));
                return;
            }
            if (request.isHttp10()) {
                // Its response may end with the connection, so a plain close would look like the end.
                channel.config().setOption(ChannelOption.SO_LINGER, 0);
            }
        }
        closesUnasked = false;
        channel.close();
    }

    void refuseAndClose(Refusal refusal) {
        channel.pipeline()
                .context(this)
                .writeAndFlush(RawResponses.of(refusal, format()))
                .addListener(ChannelFutureListener.CLOSE);
    }

    private ResponseFormat format() {
        return edge.formatFor(request != null ? request.head() : http1 == null ? null : http1.latest());
    }

    private void end() {
        if (request != null) {
            request.ended();
            request = null;
            toSend.clear();
            backpressure.setSource(null);
            connection.setBusy(this, backpressure.isStalled());
        }
    }

    /** Ends the request with 408. While nothing is read, it is the gateway that waits for something else. */
    private void bodyTimedOut() {
        if (channel.config().isAutoRead()) {
            edge.log().warn("A client sent nothing of its body for sluice.edge.client-timeout");
            channel.pipeline()
                    .context(this)
                    .fireExceptionCaught(new UncountableRequestException(408, "The body did not arrive in time."));
        }
    }

    private void readingTimedOut() {
        edge.log().warn("A client read nothing of its response for sluice.edge.client-timeout");
        cut(EndReason.SLOW_CLIENT);
    }

    @Override
    public void stalled() {
        toRead.set(edge.settings().clientTimeout());
        if (request == null) {
            // The end of a response is still on its way, so the connection is not idle.
            connection.setBusy(this, true);
        }
    }

    @Override
    public void drained() {
        toRead.clear();
        connection.setBusy(this, request != null);
    }

    @Override
    public void budgetExceeded(BufferBudget.Reservation reservation) {
        cut(EndReason.BUFFER_BUDGET);
    }
}
