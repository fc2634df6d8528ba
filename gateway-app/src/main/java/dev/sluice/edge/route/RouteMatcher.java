package dev.sluice.edge.route;

import dev.sluice.edge.downstream.EdgeResponse;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.request.UncountableRequestException;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cloud.gateway.config.GlobalCorsProperties;
import org.springframework.cloud.gateway.event.RefreshRoutesResultEvent;
import org.springframework.cloud.gateway.handler.RoutePredicateHandlerMapping;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.context.ApplicationListener;
import org.springframework.core.env.Environment;
import org.springframework.web.cors.reactive.CorsUtils;
import org.springframework.web.reactive.accept.ApiVersionStrategy;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.Fuseable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Gateway's mapping from a request to its route, over a list that is kept between refreshes. */
public final class RouteMatcher extends RoutePredicateHandlerMapping
        implements ApplicationListener<RefreshRoutesResultEvent> {

    private final RouteLocator locator;
    private final RouteFilters filters;
    private final CountedLog log;
    private volatile @Nullable List<Route> routes;

    RouteMatcher(
            RouteFilters filters,
            RouteLocator locator,
            GlobalCorsProperties cors,
            Environment environment,
            ObjectProvider<ApiVersionStrategy> versions,
            CountedLog log) {
        super(filters, locator, cors, environment);
        this.locator = locator;
        this.filters = filters;
        this.log = log;
        versions.ifAvailable(this::setApiVersionStrategy);
    }

    @Override
    public void onApplicationEvent(RefreshRoutesResultEvent event) {
        locator.getRoutes().collectList().subscribe(all -> {
            filters.prepare(all);
            routes = all;
        });
    }

    /**
     * Finds the route. Spring's own adds CORS and API versions to the lookup, and its steps cost as much again where
     * neither is set up.
     */
    @Override
    public Mono<Object> getHandler(ServerWebExchange exchange) {
        // The management port's dispatcher asks too.
        if (!EdgeResponse.isOnTrafficPort(exchange)) {
            return Mono.empty();
        }
        if (hasCorsConfigurationSource(filters)
                || getApiVersionStrategy() != null
                || CorsUtils.isPreFlightRequest(exchange.getRequest())) {
            return super.getHandler(exchange);
        }
        return lookupRoute(exchange).map(route -> {
            exchange.getAttributes().put(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR, route);
            return filters;
        });
    }

    @Override
    protected Mono<Route> lookupRoute(ServerWebExchange exchange) {
        List<Route> known = routes;
        if (known == null) {
            return super.lookupRoute(exchange);
        }
        // Most predicates answer at once, and need no subscription.
        for (int i = 0; i < known.size(); i++) {
            Route route = known.get(i);
            Publisher<Boolean> answer = test(route, exchange);
            Boolean now = answer instanceof Fuseable.ScalarCallable ? valueOf(answer) : null;
            if (now == null) {
                return ifMatched(route, answer)
                        .switchIfEmpty(Flux.fromIterable(known.subList(i + 1, known.size()))
                                .concatMap(next -> ifMatched(next, test(next, exchange)))
                                .next());
            }
            if (now) {
                return Mono.just(route);
            }
        }
        return Mono.empty();
    }

    private static Publisher<Boolean> test(Route route, ServerWebExchange exchange) {
        exchange.getAttributes().put(ServerWebExchangeUtils.GATEWAY_PREDICATE_ROUTE_ATTR, route.getId());
        try {
            return route.getPredicate().apply(exchange);
        } catch (RuntimeException e) {
            return Mono.error(e);
        }
    }

    /** The route, if its predicate says so. As in Gateway, one that fails does not match, unless the request is to blame. */
    private Mono<Route> ifMatched(Route route, Publisher<Boolean> answer) {
        return Mono.from(answer)
                .filter(Boolean::booleanValue)
                .map(yes -> route)
                .onErrorResume(error -> !(error instanceof UncountableRequestException), error -> {
                    log.warn("A predicate of route " + route.getId() + " failed: "
                            + error.getClass().getName());
                    return Mono.empty();
                });
    }

    private static @Nullable Boolean valueOf(Publisher<Boolean> scalar) {
        try {
            return (Boolean) ((Callable<?>) scalar).call();
        } catch (Exception failed) {
            return null;
        }
    }
}
