package dev.sluice.autoconfigure;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.gateway.LoadSheddingHandler;
import dev.sluice.internal.gateway.OldPrefix;
import dev.sluice.internal.gateway.RouteChains;
import dev.sluice.internal.lifecycle.Engine;
import java.time.Duration;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.core.env.Environment;

/** Checks every route's limits before the server opens its port. */
final class RouteCheck implements SmartInitializingSingleton {

    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private final RouteLocator routes;
    private final Engine engine;
    private final LoadSheddingHandler shedding;

    RouteCheck(RouteLocator routes, Engine engine, LoadSheddingHandler shedding, Environment environment) {
        OldPrefix.refuse(environment, true);
        this.shedding = shedding;
        this.routes = routes;
        this.engine = engine;
    }

    @Override
    public void afterSingletonsInstantiated() {
        shedding.configureLimiters(requireNonNull(routes.getRoutes()
                .doOnNext(route -> RouteChains.check(route, engine.policy()))
                .take(PATIENCE)
                .collectList()
                .block()));
    }
}
