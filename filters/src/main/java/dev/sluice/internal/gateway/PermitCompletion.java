package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.identity.BodyBuffer;
import dev.sluice.internal.limiter.Permit;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.reactivestreams.Publisher;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClientResponse;

/**
 * Tells a {@link Permit} what happens to an exchange. The response waits for each adjustment, or a client that
 * sends its next request at once, perhaps to another replica, would find its slot still taken.
 */
final class PermitCompletion {

    private PermitCompletion() {}

    /** The exchange to go on with. */
    static ServerWebExchange watch(ServerWebExchange exchange, Permit permit, BooleanSupplier clientIsThere) {
        if (permit.isEmpty()) {
            return exchange;
        }
        permit.started();
        exchange.getResponse()
                .beforeCommit(() -> Mono.defer(() -> {
                    HttpStatusCode status =
                            requireNonNullElse(exchange.getResponse().getStatusCode(), HttpStatus.OK);
                    permit.answered(new RequestOutcome.Response(
                            status.value(), name -> responseHeader(name, exchange), clientIsThere.getAsBoolean()));
                    if (endsWithItsHead(status, exchange)) {
                        permit.complete(clientIsThere.getAsBoolean());
                    }
                    return permit.written();
                }));
        if (!permit.awaitsTheEnd()) {
            return exchange;
        }
        Mono<Void> end = Mono.fromRunnable(() -> permit.complete(true)).then(Mono.defer(permit::written));
        return exchange.mutate()
                .request(permit.countsBytes() ? counting(exchange.getRequest(), permit) : exchange.getRequest())
                .response(endingWith(end, exchange.getResponse()))
                .build();
    }

    /** Whether the client has the whole response as soon as it has the head, which may be sent ahead of the empty body. */
    private static boolean endsWithItsHead(HttpStatusCode status, ServerWebExchange exchange) {
        return status.isSameCodeAs(HttpStatus.NO_CONTENT)
                || status.isSameCodeAs(HttpStatus.NOT_MODIFIED)
                || exchange.getRequest().getMethod().equals(HttpMethod.HEAD)
                || (!status.is1xxInformational()
                        && exchange.getResponse().getHeaders().getContentLength() == 0);
    }

    /** A response header as the upstream sent it, since a route may well keep it from the client. */
    private static List<String> responseHeader(String name, ServerWebExchange exchange) {
        HttpClientResponse upstream = exchange.getAttribute(ServerWebExchangeUtils.CLIENT_RESPONSE_ATTR);
        List<String> sent =
                upstream == null ? List.of() : upstream.responseHeaders().getAll(name);
        return sent.isEmpty() ? exchange.getResponse().getHeaders().getOrEmpty(name) : sent;
    }

    private static ServerHttpRequest counting(ServerHttpRequest request, Permit permit) {
        return new ServerHttpRequestDecorator(request) {
            @Override
            public Flux<DataBuffer> getBody() {
                return Flux.defer(() -> {
                    AtomicLong bytes = new AtomicLong();
                    return super.getBody()
                            .doOnNext(buffer -> permit.bodyRead(bytes.addAndGet(buffer.readableByteCount()), false))
                            .doOnComplete(() -> permit.bodyRead(bytes.get(), true));
                });
            }
        };
    }

    /** Runs {@code end} just before the client can tell that it has the whole response. */
    private static ServerHttpResponse endingWith(Mono<Void> end, ServerHttpResponse response) {
        return new ServerHttpResponseDecorator(response) {
            @Override
            public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
                AtomicLong unsent = new AtomicLong(getHeaders().getContentLength());
                return super.writeWith(Flux.<DataBuffer>from(body)
                        .delayUntil(buffer -> unsent.addAndGet(-buffer.readableByteCount()) == 0 ? end : Mono.empty())
                        .concatWith(end.then(Mono.empty()))
                        .doOnDiscard(DataBuffer.class, BodyBuffer::release));
            }

            @Override
            public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
                return super.writeAndFlushWith(body).then(end);
            }
        };
    }
}
