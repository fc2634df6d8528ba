package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.shedding.ConcurrencyLimiter;
import dev.sluice.internal.shedding.SheddingSettings;
import java.lang.ref.WeakReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** {@code LoadShedding} on a route. */
public final class LoadSheddingFilter implements GatewayFilter, Ordered {

    /** The route is held weakly, as in {@link RateLimitFilter}. There is no limiter if this filter has nothing to do there. */
    private record Latest(
            WeakReference<Route> route, @Nullable ConcurrencyLimiter limiter) {}

    private final SheddingSettings settings;
    private final int order;
    private final LoadSheddingHandler handler;
    private volatile @Nullable Latest latest;

    public LoadSheddingFilter(SheddingSettings settings, int order, LoadSheddingHandler handler) {
        this.settings = settings;
        this.order = order;
        this.handler = handler;
    }

    SheddingSettings settings() {
        return settings;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next) {
        Route route = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        Latest known = latest;
        if (known == null || !known.route().refersTo(route)) {
            LoadSheddingFilter chosen = requireNonNullElse(RouteChains.of(route).shedding(), this);
            known = new Latest(
                    new WeakReference<>(route), equals(chosen) ? handler.configureLimiter(route, settings) : null);
            latest = known;
        }
        ConcurrencyLimiter limiter = known.limiter();
        return limiter == null
                ? next.filter(exchange)
                : ExchangeAdapter.step(
                        exchange,
                        adapter -> adapter.lifecycle()
                                .enter(route.getId(), limiter, () -> countShadowShed(route, adapter))
                                .map(decision -> refuse(decision, limiter, adapter))
                                .defaultIfEmpty(Mono.defer(() -> next.filter(exchange)))
                                .flatMap(Function.identity()));
    }

    private void countShadowShed(Route route, ExchangeAdapter adapter) {
        String plan = requireNonNull(adapter.lifecycle().decider()).caller().plan();
        handler.meters()
                .counter("sluice.shadow.sheds", "route", route.getId(), "plan", plan)
                .increment();
    }

    private Mono<Void> refuse(Decision decision, ConcurrencyLimiter limiter, ExchangeAdapter adapter) {
        if (decision instanceof Decision.Shed) {
            handler.log()
                    .warn("Requests to " + limiter.upstream() + " were shed"
                            + (settings.max() == SheddingSettings.DEFAULTS.max()
                                    ? ""
                                    : "; its max is " + settings.max()));
        }
        return adapter.refuse(decision);
    }

    @Override
    public int getOrder() {
        return order;
    }

    @Override
    public String toString() {
        return "LoadShedding";
    }
}
