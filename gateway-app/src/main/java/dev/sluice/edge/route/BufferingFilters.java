package dev.sluice.edge.route;

import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.internal.request.UncountableRequestException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import org.reactivestreams.Publisher;
import org.springframework.cloud.gateway.filter.AdaptCachedBodyGlobalFilter;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.NettyWriteResponseFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.filter.factory.CacheRequestBodyGatewayFilterFactory;
import org.springframework.cloud.gateway.filter.factory.cache.ResponseCacheGatewayFilter;
import org.springframework.cloud.gateway.filter.factory.rewrite.ModifyRequestBodyGatewayFilterFactory;
import org.springframework.cloud.gateway.filter.factory.rewrite.ModifyResponseBodyGatewayFilterFactory;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Holds those of Gateway's filters to the buffer budget that keep a whole body in memory. {@code Retry} has no limit of
 * its own.
 */
final class BufferingFilters {

    private static final Set<Class<?>> OF_REQUESTS =
            Set.of(CacheRequestBodyGatewayFilterFactory.class, ModifyRequestBodyGatewayFilterFactory.class);

    private static final Set<Class<?>> OF_RESPONSES =
            Set.of(ModifyResponseBodyGatewayFilterFactory.class, ResponseCacheGatewayFilter.class);

    /** What is kept for each part of a body, beside its bytes. */
    private static final int OVERHEAD = 128;

    private BufferingFilters() {}

    /** The steps that count the bodies which this route's filters keep. Most routes have none. */
    static List<GatewayFilter> guardsOf(Route route, boolean cachesBodies, ExchangeBuffers buffers) {
        List<GatewayFilter> guards = new ArrayList<>();
        if (cachesBodies || has(route, OF_REQUESTS)) {
            guards.add(guard(new AdaptCachedBodyGlobalFilter().getOrder(), buffers, BufferingFilters::countingRequest));
        }
        if (has(route, OF_RESPONSES)) {
            guards.add(guard(
                    NettyWriteResponseFilter.WRITE_RESPONSE_FILTER_ORDER, buffers, BufferingFilters::countingResponse));
        }
        return guards;
    }

    private static boolean has(Route route, Set<Class<?>> factories) {
        return route.getFilters().stream()
                .map(filter -> filter instanceof OrderedGatewayFilter ordered ? ordered.getDelegate() : filter)
                .anyMatch(filter -> factories.contains(filter.getClass().getNestHost()));
    }

    /** A kept body counts a second time while it is written, so it may take only half of a share. */
    private static GatewayFilter guard(
            int order,
            ExchangeBuffers buffers,
            BiFunction<ServerWebExchange, UnaryOperator<Flux<DataBuffer>>, ServerWebExchange> decorate) {
        return new OrderedGatewayFilter(
                (exchange, next) -> Mono.using(
                        () -> buffers.reservation(exchange),
                        reservation -> next.filter(decorate.apply(
                                exchange,
                                body -> counted(
                                        body, reservation, buffers.budget().largestShare() / 2)))),
                order);
    }

    private static ServerWebExchange countingRequest(
            ServerWebExchange exchange, UnaryOperator<Flux<DataBuffer>> count) {
        return exchange.mutate()
                .request(new ServerHttpRequestDecorator(exchange.getRequest()) {
                    @Override
                    public Flux<DataBuffer> getBody() {
                        return count.apply(super.getBody());
                    }
                })
                .build();
    }

    private static ServerWebExchange countingResponse(
            ServerWebExchange exchange, UnaryOperator<Flux<DataBuffer>> count) {
        return exchange.mutate()
                .response(new ServerHttpResponseDecorator(exchange.getResponse()) {
                    @Override
                    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
                        // The request has run, so its client must not be invited to send it again.
                        return super.writeWith(count.apply(Flux.from(body))
                                .onErrorMap(
                                        UncountableRequestException.class,
                                        overBudget -> new UncountableRequestException(
                                                502, "The gateway has no room for the upstream's response.")));
                    }
                })
                .build();
    }

    private static Flux<DataBuffer> counted(Flux<DataBuffer> body, BufferBudget.Reservation reservation, long largest) {
        AtomicLong size = new AtomicLong();
        return body.handle((part, out) -> {
            if (size.addAndGet(part.readableByteCount() + OVERHEAD) <= largest && reservation.resize(size.get())) {
                out.next(part);
            } else {
                DataBufferUtils.release(part);
                out.error(
                        size.get() > largest
                                ? new UncountableRequestException(
                                        413, "The body is too large for a route that keeps all of it in memory.")
                                : ExchangeBuffers.overBudget(reservation));
            }
        });
    }
}
