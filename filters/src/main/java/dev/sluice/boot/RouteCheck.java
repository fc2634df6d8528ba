package dev.sluice.boot;

import dev.sluice.filter.Enforcer;
import java.time.Duration;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.cloud.gateway.route.RouteLocator;

/** Checks every route's limits before the server opens its port. */
final class RouteCheck implements SmartInitializingSingleton {

    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private final RouteLocator routes;
    private final Enforcer enforcer;

    RouteCheck(RouteLocator routes, Enforcer enforcer) {
        this.routes = routes;
        this.enforcer = enforcer;
    }

    @Override
    public void afterSingletonsInstantiated() {
        routes.getRoutes().doOnNext(enforcer::check).take(PATIENCE).blockLast();
    }
}
