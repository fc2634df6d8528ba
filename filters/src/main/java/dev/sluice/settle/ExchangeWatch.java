package dev.sluice.settle;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClientResponse;

/** Tells a {@link Settlement} what happens to an exchange. */
public final class ExchangeWatch {

    private ExchangeWatch() {}

    /** The exchange to go on with. */
    public static ServerWebExchange watch(
            ServerWebExchange exchange, Settlement settlement, BooleanSupplier clientIsThere) {
        settlement.started();
        exchange.getResponse()
                .beforeCommit(() -> Mono.fromRunnable(() -> {
                    HttpStatusCode status =
                            requireNonNullElse(exchange.getResponse().getStatusCode(), HttpStatus.OK);
                    settlement.answered(
                            status.value(), name -> responseHeader(name, exchange), clientIsThere.getAsBoolean());
                }));
        return settlement.countsBytes()
                ? exchange.mutate()
                        .request(counting(exchange.getRequest(), settlement))
                        .build()
                : exchange;
    }

    /** As the upstream sent it, since a route may well keep it from the client. */
    private static List<String> responseHeader(String name, ServerWebExchange exchange) {
        HttpClientResponse upstream = exchange.getAttribute(ServerWebExchangeUtils.CLIENT_RESPONSE_ATTR);
        List<String> sent =
                upstream == null ? List.of() : upstream.responseHeaders().getAll(name);
        return sent.isEmpty() ? exchange.getResponse().getHeaders().getOrEmpty(name) : sent;
    }

    private static ServerHttpRequest counting(ServerHttpRequest request, Settlement settlement) {
        return new ServerHttpRequestDecorator(request) {
            @Override
            public Flux<DataBuffer> getBody() {
                return Flux.defer(() -> {
                    AtomicLong bytes = new AtomicLong();
                    return super.getBody()
                            .doOnNext(buffer -> settlement.bodyRead(bytes.addAndGet(buffer.readableByteCount()), false))
                            .doOnComplete(() -> settlement.bodyRead(bytes.get(), true));
                });
            }
        };
    }
}
