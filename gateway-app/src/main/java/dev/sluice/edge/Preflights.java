package dev.sluice.edge;

import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.handler.RoutePredicateHandlerMapping;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.cors.reactive.CorsUtils;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** Sends a CORS preflight upstream unless the gateway is configured to answer it. Spring would answer it with nothing. */
final class Preflights implements WebFilter {

    private final RoutePredicateHandlerMapping mapping;
    private final FilteringWebHandler routing;

    Preflights(RoutePredicateHandlerMapping mapping, FilteringWebHandler routing) {
        this.mapping = mapping;
        this.routing = routing;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        if (!CorsUtils.isPreFlightRequest(exchange.getRequest())) {
            return chain.filter(exchange);
        }
        // Looking for the route also applies its CORS configuration, if it has one.
        return mapping.getHandler(exchange).then(Mono.defer(() -> {
            ServerHttpResponse response = exchange.getResponse();
            if (response.getHeaders().getAccessControlAllowOrigin() != null
                    || HttpStatus.FORBIDDEN.equals(response.getStatusCode())) {
                return Mono.empty();
            }
            return exchange.getAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR) == null
                    ? chain.filter(exchange)
                    : routing.handle(exchange);
        }));
    }
}
