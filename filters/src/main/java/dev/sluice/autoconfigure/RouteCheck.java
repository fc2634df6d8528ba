package dev.sluice.autoconfigure;

import dev.sluice.internal.gateway.RateLimitHandler;
import java.time.Duration;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.cloud.gateway.route.RouteLocator;

/** Checks every route's limits before the server opens its port. */
final class RouteCheck implements SmartInitializingSingleton {

    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private final RouteLocator routes;
    private final RateLimitHandler handler;

    RouteCheck(RouteLocator routes, RateLimitHandler handler) {
        this.routes = routes;
        this.handler = handler;
    }

    @Override
    public void afterSingletonsInstantiated() {
        routes.getRoutes().doOnNext(handler::check).take(PATIENCE).blockLast();
    }
}
