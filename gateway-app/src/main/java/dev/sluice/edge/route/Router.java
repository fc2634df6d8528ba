package dev.sluice.edge.route;

import static java.util.Objects.requireNonNull;

import dev.sluice.edge.downstream.ClientRequest;
import dev.sluice.internal.response.Refusal;
import java.util.List;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.cors.reactive.CorsUtils;
import org.springframework.web.reactive.DispatcherHandler;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.reactive.result.method.AbstractHandlerMethodMapping;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import org.springframework.web.server.WebHandler;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Takes a request straight to its route. Spring's dispatcher, which would ask every kind of handler first, gets only
 * the rest.
 */
public final class Router implements WebFilter {

    private static final WebHandler NO_ROUTE = exchange -> Mono.empty();

    private final RouteMatcher matcher;
    private final RouteFilters filters;

    /** The mappings that Spring asks before the routes and that have a handler, as for health probes on the traffic port. */
    private final List<HandlerMapping> ahead;

    public Router(RouteMatcher matcher, RouteFilters filters, DispatcherHandler dispatcher) {
        this.matcher = matcher;
        this.filters = filters;
        this.ahead = requireNonNull(dispatcher.getHandlerMappings()).stream()
                .takeWhile(mapping -> !mapping.equals(matcher))
                .filter(mapping -> mapping instanceof AbstractHandlerMethodMapping<?> methods
                        && !methods.getHandlerMethods().isEmpty())
                .toList();
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain dispatcher) {
        Refusal refusal = ClientRequest.of(exchange).admit(exchange);
        if (refusal != null) {
            return refusal.send(exchange);
        }
        if (ahead.isEmpty()) {
            return route(exchange, dispatcher);
        }
        return Flux.fromIterable(ahead)
                .concatMap(mapping -> mapping.getHandler(exchange))
                .hasElements()
                .flatMap(found -> found ? dispatcher.filter(exchange) : route(exchange, dispatcher));
    }

    /** Looking for the route also applies its CORS configuration, if it has one. */
    private Mono<Void> route(ServerWebExchange exchange, WebFilterChain dispatcher) {
        return matcher.getHandler(exchange).defaultIfEmpty(NO_ROUTE).flatMap(handler -> {
            if (handler.equals(NO_ROUTE)) {
                return dispatcher.filter(exchange);
            }
            return handler.equals(filters) || isUnansweredPreflight(exchange) ? filters.handle(exchange) : Mono.empty();
        });
    }

    /** Whether it is a preflight for the upstream to answer. Spring would answer it with nothing. */
    private static boolean isUnansweredPreflight(ServerWebExchange exchange) {
        ServerHttpResponse response = exchange.getResponse();
        return CorsUtils.isPreFlightRequest(exchange.getRequest())
                && response.getHeaders().getAccessControlAllowOrigin() == null
                && !HttpStatus.FORBIDDEN.equals(response.getStatusCode());
    }
}
