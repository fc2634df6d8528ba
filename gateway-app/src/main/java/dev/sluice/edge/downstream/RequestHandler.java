package dev.sluice.edge.downstream;

import static java.util.Objects.requireNonNull;

import dev.sluice.edge.backpressure.Backpressure;
import dev.sluice.edge.backpressure.Deadline;
import dev.sluice.internal.overload.BufferBudget;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.JsonResponse;
import dev.sluice.internal.response.Refusal;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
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
    private final Deadline toSend;
    private final Deadline toRead;
    private @Nullable ClientRequest request;
    private boolean inBody;
    private boolean undecodable;
    private @Nullable Channel tunnel;

    private RequestHandler(Channel channel, ConnectionHandler connection, EdgeContext edge) {
        this.channel = channel;
        this.connection = connection;
        this.edge = edge;
        this.backpressure = new Backpressure(
                edge.buffers().budget().reservation(() -> request == null ? connection.owner() : request.owner()),
                this);
        this.toSend = new Deadline(channel, this::bodyTimedOut);
        this.toRead = new Deadline(channel, this::readingTimedOut);
    }

    /** Adds one behind Reactor Netty's traffic handler, which holds a pipelined request back until its turn. */
    static RequestHandler addTo(ChannelPipeline pipeline, ConnectionHandler connection, EdgeContext edge) {
        RequestHandler handler = new RequestHandler(pipeline.channel(), connection, edge);
        pipeline.addAfter(NettyPipeline.HttpTrafficHandler, NAME, handler).addBefore(NAME, null, handler.backpressure);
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
        return inBody || undecodable;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (tunnel != null) {
            tunnel.writeAndFlush(message);
            return;
        }
        if (message instanceof HttpRequest head) {
            request = new ClientRequest(this, edge, head);
            inBody = true;
            connection.decoded(request.size(), true);
            connection.requestBegan();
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
            context.write(explained(response), promise);
        } else {
            if (request != null && message instanceof HttpResponse) {
                request.answered();
            }
            if (message instanceof LastHttpContent) {
                end();
            }
            context.write(message, promise);
        }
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
    }

    void evict(ClientRequest which) {
        if (which.equals(request)) {
            refuseAndClose(Refusal.unavailable("The gateway has too many requests under way."));
        }
    }

    /** Sends a refusal and closes. A response that has begun can only be cut off. */
    void refuseAndClose(Refusal refusal) {
        if (request == null || !request.isBusy()) {
            channel.pipeline().context(this).writeAndFlush(responseOf(refusal));
        }
        channel.close();
    }

    /** Adds the reason to the bare status with which Reactor Netty answers a request that it cannot decode. */
    private FullHttpResponse explained(FullHttpResponse bare) {
        undecodable = true;
        HttpStatus status = HttpStatus.valueOf(bare.status().code());
        bare.release();
        String detail = switch (status) {
            case URI_TOO_LONG ->
                "The request's first line, with its URL, is longer than " + edge.maxLineLength() + " bytes.";
            case REQUEST_HEADER_FIELDS_TOO_LARGE ->
                "The request's header fields are larger than " + edge.maxHeaderSize() + " bytes.";
            default -> "The request is not valid HTTP.";
        };
        edge.log().warn("A request was refused: " + detail);
        return responseOf(Refusal.plain(status, Map.of(), detail));
    }

    private static FullHttpResponse responseOf(Refusal refusal) {
        byte[] json = JsonResponse.bytesOf(refusal.body());
        FullHttpResponse response = new DefaultFullHttpResponse(
                HttpVersion.HTTP_1_1,
                HttpResponseStatus.valueOf(refusal.status().value()),
                Unpooled.wrappedBuffer(json));
        refusal.headers().forEach(response.headers()::set);
        response.headers()
                .set(HttpHeaderNames.CONTENT_TYPE, MediaType.APPLICATION_PROBLEM_JSON_VALUE)
                .setInt(HttpHeaderNames.CONTENT_LENGTH, json.length)
                .set(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE);
        return response;
    }

    private void end() {
        if (request != null) {
            request.ended();
            request = null;
            toSend.clear();
            backpressure.setSource(null);
            connection.requestEnded();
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
        channel.close();
    }

    @Override
    public void stalled() {
        toRead.set(edge.settings().clientTimeout());
    }

    @Override
    public void drained() {
        toRead.clear();
    }

    @Override
    public void outOfRoom(BufferBudget.Reservation reservation) {
        channel.close();
    }
}
