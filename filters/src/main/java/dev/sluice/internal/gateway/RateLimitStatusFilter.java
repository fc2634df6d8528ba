package dev.sluice.internal.gateway;

import dev.sluice.internal.admission.LimitChain;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Admits a request under the IP layer, and answers it with its caller's limits. */
public record RateLimitStatusFilter(RateLimitStatusHandler limits, int order) implements GatewayFilter, Ordered {

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next) {
        Route route = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        return ExchangeAdapter.step(
                exchange, adapter -> adapter.limit(this, route.getId(), LimitChain.STATUS, false, limits::send));
    }

    /** It comes after the route's own filters of the same order, so that those see the request too. */
    @Override
    public int getOrder() {
        return order + 1;
    }
}
