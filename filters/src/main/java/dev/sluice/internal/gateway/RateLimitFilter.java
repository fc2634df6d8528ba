package dev.sluice.internal.gateway;

import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.load.InlineLimit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** One of the three filters on a route. The first of a chain decides for all, and the others find nothing to do. */
public final class RateLimitFilter implements GatewayFilter, Ordered {

    private final String name;
    private final Layer layer;
    private final @Nullable InlineLimit inline;
    private final int order;
    private final RateLimitHandler handler;
    private volatile @Nullable Place place;

    private record Place(Route route, LimitChain chain) {}

    public RateLimitFilter(
            String name, Layer layer, @Nullable InlineLimit inline, int order, RateLimitHandler handler) {
        this.name = name;
        this.layer = layer;
        this.inline = inline;
        this.order = order;
        this.handler = handler;
    }

    Layer layer() {
        return layer;
    }

    /** Null if it enforces its layer of the policy. */
    @Nullable
    InlineLimit inline() {
        return inline;
    }

    /** Remembers the latest answer, since a filter nearly always stands on one route. */
    @SuppressWarnings("ReferenceEquality")
    LimitChain chainOn(Route route, Supplier<RouteChains> chains) {
        Place known = place;
        if (known == null || known.route() != route) {
            known = new Place(route, chains.get().chainOf(this));
            place = known;
        }
        return known.chain();
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next) {
        return handler.enforce(this, exchange, next);
    }

    @Override
    public int getOrder() {
        return order;
    }

    @Override
    public String toString() {
        return name;
    }
}
