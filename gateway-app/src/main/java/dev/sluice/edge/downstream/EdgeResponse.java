package dev.sluice.edge.downstream;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.edge.backpressure.BodyWriter;
import dev.sluice.internal.body.BodyBuffer;
import dev.sluice.internal.lifecycle.EndReason;
import dev.sluice.internal.response.Refusal;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpVersion;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferFactory;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.AbstractServerHttpResponse;
import org.springframework.http.server.reactive.HttpHandler;
import org.springframework.http.server.reactive.HttpHeadResponseDecorator;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.http.support.Netty4HeadersAdapter;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServerResponse;

/** A response whose body goes through a {@link BodyWriter}, whichever filter writes it. */
public final class EdgeResponse extends AbstractServerHttpResponse {

    private final HttpServerResponse netty;
    private final ClientRequest request;
    private Mono<HttpHeaders> trailers = Mono.empty();

    private EdgeResponse(HttpServerResponse netty, DataBufferFactory buffers) {
        super(buffers, new org.springframework.http.HttpHeaders(new Netty4HeadersAdapter(netty.responseHeaders())));
        this.netty = netty;
        this.request = RequestHandler.currentOn(((Connection) netty).channel());
    }

    /** Replaces Spring's response with an EdgeResponse. */
    public static HttpHandler inPlaceOfSprings(HttpHandler next) {
        return (request, springs) -> {
            ServerHttpResponse response =
                    new EdgeResponse(ServerHttpResponseDecorator.getNativeResponse(springs), springs.bufferFactory());
            return next.handle(
                    request,
                    springs instanceof HttpHeadResponseDecorator ? new HttpHeadResponseDecorator(response) : response);
        };
    }

    public static EdgeResponse of(ServerWebExchange exchange) {
        return (EdgeResponse) undecorated(exchange.getResponse());
    }

    public static boolean isOnTrafficPort(ServerWebExchange exchange) {
        return undecorated(exchange.getResponse()) instanceof EdgeResponse;
    }

    private static ServerHttpResponse undecorated(ServerHttpResponse response) {
        return response instanceof ServerHttpResponseDecorator decorator
                ? undecorated(decorator.getDelegate())
                : response;
    }

    public ClientRequest request() {
        return request;
    }

    public HttpServerResponse netty() {
        return netty;
    }

    /** Sets the trailers, which have to be there by the time that the body ends. */
    public void setTrailers(Mono<HttpHeaders> trailers) {
        this.trailers = trailers;
        netty.trailerHeaders(out -> trailers.subscribe(out::add));
    }

    /** Ends a response that has begun and cannot be completed. gRPC can still say why, in its trailers. */
    public void breakOff(Refusal why) {
        if (request.isGrpc()) {
            setTrailers(Mono.just(Grpc.statusOf(why.status().value(), why.detail())));
        } else {
            request.cut(EndReason.UPSTREAM);
        }
    }

    @Override
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    public <T> T getNativeResponse() {
        return (T) netty;
    }

    @Override
    public HttpStatusCode getStatusCode() {
        return requireNonNullElse(super.getStatusCode(), HttpStatus.OK);
    }

    @Override
    protected Mono<Void> writeWithInternal(Publisher<? extends DataBuffer> body) {
        if (request.isGrpc()
                && MediaType.APPLICATION_PROBLEM_JSON_VALUE.equals(
                        netty.responseHeaders().get(HttpHeaderNames.CONTENT_TYPE))
                && body instanceof Mono<? extends DataBuffer> problem) {
            return problem.doOnNext(json -> Grpc.rewrite(netty, BodyBuffer.drain(json)))
                    .then();
        }
        return BodyWriter.send(body, netty, request.channel(), this::hasTrailers);
    }

    /** Writes a stream. A BodyWriter flushes by itself. With no limit on the prefetch, nothing is queued on the way to it. */
    @Override
    protected Mono<Void> writeAndFlushWithInternal(Publisher<? extends Publisher<? extends DataBuffer>> body) {
        return writeWithInternal(Flux.from(body).concatMap(part -> part, Integer.MAX_VALUE));
    }

    @Override
    protected void applyStatusCode() {
        netty.status(getStatusCode().value());
    }

    /**
     * Chooses the body's framing. A body of unknown length is chunked, except for HTTP/1.0, where it ends with the
     * connection.
     */
    @Override
    protected void applyHeaders() {
        netty.chunkedTransfer(!netty.responseHeaders().contains(HttpHeaderNames.CONTENT_LENGTH)
                && !netty.version().equals(HttpVersion.HTTP_1_0)
                && !getStatusCode().is1xxInformational());
    }

    @Override
    protected void applyCookies() {
        getCookies()
                .forEach((name, cookies) ->
                        cookies.forEach(cookie -> netty.addHeader(HttpHeaderNames.SET_COOKIE, cookie.toString())));
    }

    private boolean hasTrailers() {
        boolean[] any = {false};
        trailers.subscribe(sent -> any[0] = !sent.isEmpty());
        return any[0];
    }
}
