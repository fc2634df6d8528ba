package dev.sluice.edge.route;

import dev.sluice.overload.CountedLog;
import java.util.List;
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
import org.springframework.web.reactive.accept.ApiVersionStrategy;
import org.springframework.web.server.ServerWebExchange;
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

    @Override
    protected Mono<Route> lookupRoute(ServerWebExchange exchange) {
        List<Route> known = routes;
        return known == null
                ? super.lookupRoute(exchange)
                : Flux.fromIterable(known)
                        .filterWhen(route -> test(route, exchange), 1)
                        .next();
    }

    /** As in Gateway, a predicate that throws does not match. */
    private Publisher<Boolean> test(Route route, ServerWebExchange exchange) {
        exchange.getAttributes().put(ServerWebExchangeUtils.GATEWAY_PREDICATE_ROUTE_ATTR, route.getId());
        try {
            return route.getPredicate().apply(exchange);
        } catch (RuntimeException e) {
            log.warn("A predicate of route " + route.getId() + " failed: "
                    + e.getClass().getName());
            return Mono.just(false);
        }
    }
}
