package dev.sluice.autoconfigure;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.gateway.LoadSheddingHandler;
import dev.sluice.internal.gateway.OldPrefix;
import dev.sluice.internal.gateway.RateLimitHandler;
import java.time.Duration;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.core.env.Environment;

/** Checks every route's limits before the server opens its port. */
final class RouteCheck implements SmartInitializingSingleton {

    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private final RouteLocator routes;
    private final RateLimitHandler handler;
    private final LoadSheddingHandler shedding;

    RouteCheck(RouteLocator routes, RateLimitHandler handler, LoadSheddingHandler shedding, Environment environment) {
        OldPrefix.refuse(environment, true);
        this.shedding = shedding;
        this.routes = routes;
        this.handler = handler;
    }

    @Override
    public void afterSingletonsInstantiated() {
        shedding.configureGates(requireNonNull(routes.getRoutes()
                .doOnNext(handler::check)
                .take(PATIENCE)
                .collectList()
                .block()));
    }
}
