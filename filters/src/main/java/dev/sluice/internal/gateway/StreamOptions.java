package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.body.BodyBuffer;
import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.metering.BodyEdit;
import dev.sluice.internal.metering.ModelRequest;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.Refusal;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;

/**
 * Sends a call to which Sluice has added {@code stream_options}. Some servers refuse that field, and their client must not be
 * refused for what it never sent.
 *
 * <p>If a call is refused with the field and then streamed without it, the upstream gets no such field for an hour. No error's text
 * is believed, since a client can put words in that.
 */
final class StreamOptions {

    private static final Set<Integer> INVALID = Set.of(400, 422);

    /** Whether the field is accepted, by the upstream's URL and the model. */
    private final Cache<List<String>, Boolean> accepted = Caffeine.newBuilder()
            .maximumSize(1000)
            .expireAfterWrite(Duration.ofHours(1))
            .executor(Runnable::run)
            .build();

    private final ExchangeBuffers buffers;

    StreamOptions(ExchangeBuffers buffers) {
        this.buffers = buffers;
    }

    Mono<Void> send(ServerWebExchange exchange, ModelRequest request, BodyEdit added, GatewayFilterChain next) {
        Route route = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        List<String> upstream = List.of(
                route.getUri().toString(),
                Digests.of(List.of(
                        exchange.getRequest().getPath().value(),
                        String.valueOf(request.call().model()))));
        Boolean known = accepted.getIfPresent(upstream);
        if (Boolean.TRUE.equals(known)) {
            return next.filter(exchange).doOnSuccess(done -> {
                // It may have been replaced by a server that refuses the field.
                if (INVALID.contains(Attempts.statusOf(exchange))) {
                    accepted.invalidate(upstream);
                }
            });
        }
        return Mono.using(
                () -> new BodyBuffer(Integer.MAX_VALUE, buffers.reservation(exchange)),
                body -> body.read(exchange.getRequest().getBody()).then(Mono.defer(() -> {
                    ServerWebExchange asked = body.replayIn(exchange).build();
                    UncountableRequestException failure = body.failure();
                    if (failure != null && known != null) {
                        return Refusal.uncountable(failure).send(exchange);
                    }
                    if (failure != null || !added.isIn(body.bytes())) {
                        return next.filter(asked);
                    }
                    Mono<Void> plain = Mono.defer(() -> next.filter(without(added, body.bytes(), exchange)));
                    return known != null
                            ? plain
                            : next.filter(asked).then(Mono.defer(() -> learn(upstream, exchange, plain)));
                })),
                BodyBuffer::release);
    }

    private Mono<Void> learn(List<String> upstream, ServerWebExchange exchange, Mono<Void> plain) {
        Connection connection = exchange.getAttribute(ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR);
        if (connection == null || !INVALID.contains(Attempts.statusOf(exchange))) {
            remember(upstream, true, exchange);
            return Mono.empty();
        }
        connection.dispose();
        exchange.getAttributes().remove(ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR);
        ServerWebExchangeUtils.reset(exchange);
        return plain.doOnSuccess(done -> remember(upstream, false, exchange));
    }

    private void remember(List<String> upstream, boolean isAccepted, ServerWebExchange exchange) {
        String type = requireNonNullElse(exchange.getResponse().getHeaders().getFirst(HttpHeaders.CONTENT_TYPE), "");
        // Every server refuses the field in a call that it does not take for a stream.
        if (Attempts.statusOf(exchange) < 300 && type.startsWith(MediaType.TEXT_EVENT_STREAM_VALUE)) {
            accepted.put(upstream, isAccepted);
        }
    }

    private static ServerWebExchange without(BodyEdit added, byte[] body, ServerWebExchange exchange) {
        byte[] plain = BodyEdit.apply(List.of(added.undone()), body, 0);
        ServerHttpRequest request = exchange.getRequest()
                .mutate()
                .headers(headers -> {
                    headers.remove(HttpHeaders.TRANSFER_ENCODING);
                    headers.setContentLength(plain.length);
                })
                .build();
        return exchange.mutate()
                .request(new ServerHttpRequestDecorator(request) {
                    @Override
                    public Flux<DataBuffer> getBody() {
                        return Flux.just(plain).map(exchange.getResponse().bufferFactory()::wrap);
                    }
                })
                .build();
    }
}
