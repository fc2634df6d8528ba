package dev.sluice.internal.gateway;

import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.caller.RouteKey;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.load.InlineLimit;
import java.lang.ref.WeakReference;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** One of the three filters on a route. The first of a chain decides for all, and the others find nothing to do. */
public final class RateLimitFilter implements GatewayFilter {

    private final String name;
    private final Layer layer;
    private final @Nullable InlineLimit inline;
    private final @Nullable RouteKey key;
    private volatile @Nullable Latest latest;

    /** The route is held weakly, since {@link RouteChains} keeps this filter for as long as anything keeps the route. */
    private record Latest(
            WeakReference<Route> route, LimitChain chain, Map<String, RouteKey> keys, boolean routeSheds) {}

    public RateLimitFilter(String name, Layer layer, @Nullable InlineLimit inline, @Nullable RouteKey key) {
        this.name = name;
        this.layer = layer;
        this.inline = inline;
        this.key = key;
    }

    Layer layer() {
        return layer;
    }

    /** Its own limit; null if it enforces its layer of the policy. */
    @Nullable
    InlineLimit inline() {
        return inline;
    }

    /** What gives its own limit the key; null if that counts by something else. */
    @Nullable
    RouteKey key() {
        return key;
    }

    /** This filter's chain on a route. The latest is remembered, since a filter nearly always stands on one route. */
    private Latest chainOn(Route route) {
        Latest known = latest;
        if (known == null || !known.route().refersTo(route)) {
            RouteChains chains = RouteChains.of(route);
            LimitChain chain = chains.chainOf(this);
            known = new Latest(new WeakReference<>(route), chain, chains.keysOf(chain), chains.sheds());
            latest = known;
        }
        return known;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next) {
        Route route = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        Latest known = chainOn(route);
        return ExchangeAdapter.step(
                exchange,
                adapter -> known.keys().isEmpty()
                        ? adapter.limit(this, route.getId(), known.chain(), known.routeSheds(), next)
                        : adapter.content
                                .resolve(known.keys(), exchange)
                                .then(Mono.defer(() ->
                                        adapter.limit(this, route.getId(), known.chain(), known.routeSheds(), next))));
    }

    @Override
    public String toString() {
        return name;
    }
}
