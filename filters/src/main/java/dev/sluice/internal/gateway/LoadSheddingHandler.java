package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.shedding.ConcurrencyLimiter;
import dev.sluice.internal.shedding.SheddingSettings;
import dev.sluice.internal.shedding.Upstreams;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Gives routes the {@link ConcurrencyLimiter}s of their upstreams, and takes requests through those. */
public record LoadSheddingHandler(Upstreams upstreams, MeterRegistry meters, CountedLog log) {

    /** Sets up the routes' limiters. It throws if routes to one upstream have different arguments. */
    public void configureLimiters(List<Route> routes) {
        Map<String, SheddingSettings> settings = new HashMap<>();
        for (Route route : routes) {
            LoadSheddingFilter filter = RouteChains.of(route).shedding();
            ConcurrencyLimiter limiter = filter == null ? null : configureLimiter(route, filter.settings());
            if (limiter != null
                    && !settings.computeIfAbsent(limiter.upstream(), first -> limiter.settings())
                            .equals(limiter.settings())) {
                throw new SetupException(RouteChains.describe(route.getId()) + ", " + filter + ": routes to "
                        + limiter.upstream() + " share one queue, so give them all the same arguments");
            }
        }
    }

    /** Null for a route that only forwards to another, which has the upstream. */
    @Nullable
    ConcurrencyLimiter configureLimiter(Route route, SheddingSettings settings) {
        if ("forward".equals(route.getUri().getScheme())) {
            return null;
        }
        ConcurrencyLimiter limiter = upstreams.limiterOf(route.getUri());
        limiter.configure(settings);
        return limiter;
    }

    Mono<Void> handle(Route route, ConcurrencyLimiter limiter, ServerWebExchange exchange, GatewayFilterChain next) {
        return ExchangeAdapter.step(
                exchange,
                adapter -> adapter.lifecycle()
                        .enter(
                                route.getId(),
                                limiter,
                                () -> meters.counter(
                                                "sluice.shadow.sheds",
                                                "route",
                                                route.getId(),
                                                "plan",
                                                requireNonNull(adapter.lifecycle()
                                                                .decider())
                                                        .caller()
                                                        .plan())
                                        .increment())
                        .map(decision -> {
                            int max = limiter.settings().max();
                            if (decision instanceof Decision.Shed) {
                                log.warn("Requests to " + limiter.upstream() + " were shed"
                                        + (max == SheddingSettings.DEFAULTS.max() ? "" : "; its max is " + max));
                            }
                            return adapter.refusalOf(decision).send(exchange);
                        })
                        .defaultIfEmpty(Mono.defer(() -> next.filter(exchange)))
                        .flatMap(Function.identity()));
    }
}
