package dev.sluice.boot;

import dev.sluice.filter.Enforcer;
import dev.sluice.filter.SetupException;
import dev.sluice.load.InvalidPolicyException;
import java.time.Duration;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.cloud.gateway.route.RouteLocator;

/** Builds the routes before the server starts. Gateway only logs a bad route, and then serves none. */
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
        routes.getRoutes()
                .doOnNext(enforcer::check)
                .take(PATIENCE)
                // A source of routes that is away, such as service discovery, is for Gateway to report.
                .onErrorComplete(error -> !(error instanceof SetupException || error instanceof InvalidPolicyException))
                .blockLast();
    }
}
