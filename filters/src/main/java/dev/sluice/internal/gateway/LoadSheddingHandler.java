package dev.sluice.internal.gateway;

import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.shedding.ConcurrencyLimiter;
import dev.sluice.internal.shedding.SheddingSettings;
import dev.sluice.internal.shedding.Upstreams;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.route.Route;

/** Gives routes the {@link ConcurrencyLimiter}s of their upstreams. */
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
}
