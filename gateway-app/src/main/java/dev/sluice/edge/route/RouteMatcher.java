package dev.sluice.edge.route;

import dev.sluice.edge.downstream.EdgeResponse;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.request.UncountableRequestException;
import java.util.Iterator;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cloud.gateway.config.GlobalCorsProperties;
import org.springframework.cloud.gateway.event.RefreshRoutesResultEvent;
import org.springframework.cloud.gateway.handler.RoutePredicateHandlerMapping;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.context.ApplicationListener;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;
import org.springframework.web.cors.reactive.CorsUtils;
import org.springframework.web.reactive.accept.ApiVersionStrategy;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Gateway's mapping from a request to its route, over an index that is kept between refreshes. */
public final class RouteMatcher extends RoutePredicateHandlerMapping
        implements ApplicationListener<RefreshRoutesResultEvent> {

    private final RouteLocator locator;
    private final RouteFilters filters;
    private final CountedLog log;
    private final boolean hasABasePath;
    private volatile @Nullable RouteIndex routes;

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
        this.hasABasePath = StringUtils.hasText(environment.getProperty("spring.webflux.base-path"));
        versions.ifAvailable(this::setApiVersionStrategy);
    }

    @Override
    public void onApplicationEvent(RefreshRoutesResultEvent event) {
        locator.getRoutes().collectList().subscribe(all -> {
            filters.prepare(all);
            routes = new RouteIndex(all, hasABasePath);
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
        RouteIndex known = routes;
        return known == null
                ? super.lookupRoute(exchange)
                : firstTaking(known.candidatesFor(exchange).iterator(), exchange);
    }

    /** Most predicates answer at once, so the routes are tried in a loop until one has to be waited for. */
    private Mono<Route> firstTaking(Iterator<Route> candidates, ServerWebExchange exchange) {
        while (candidates.hasNext()) {
            Route route = candidates.next();
            exchange.getAttributes().put(ServerWebExchangeUtils.GATEWAY_PREDICATE_ROUTE_ATTR, route.getId());
            CompletableFuture<@Nullable Boolean> answer = Mono.defer(
                            () -> Mono.from(route.getPredicate().apply(exchange)))
                    .toFuture();
            if (!answer.isDone() || answer.isCompletedExceptionally()) {
                return ifMatched(route, Mono.fromFuture(answer))
                        .switchIfEmpty(Mono.defer(() -> firstTaking(candidates, exchange)));
            }
            if (Boolean.TRUE.equals(answer.join())) {
                return Mono.just(route);
            }
        }
        return Mono.empty();
    }

    /** The route, if its predicate says so. As in Gateway, one that fails does not match, unless the request is to blame. */
    private Mono<Route> ifMatched(Route route, Mono<Boolean> answer) {
        return answer.filter(Boolean::booleanValue)
                .map(yes -> route)
                .onErrorResume(error -> !(error instanceof UncountableRequestException), error -> {
                    log.warn("A predicate of route " + route.getId() + " failed: "
                            + error.getClass().getName());
                    return Mono.empty();
                });
    }
}
