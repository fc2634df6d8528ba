package dev.sluice.internal.gateway;

import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Answers with the caller's limits. It comes after the route's own filters of the same order, so that those see the request too. */
public record RateLimitStatusFilter(RateLimitFilter ipLayer, RateLimitStatusHandler limits)
        implements GatewayFilter, Ordered {

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next) {
        return ipLayer.filter(exchange, limits::send);
    }

    @Override
    public int getOrder() {
        return ipLayer.getOrder() + 1;
    }
}
