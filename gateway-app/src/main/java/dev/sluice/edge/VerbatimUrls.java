package dev.sluice.edge;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;

import java.net.URI;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.RouteToRequestUrlFilter;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Keeps a URL's escapes as they are. Given one with a bare {@code [} or {@code =}, as in {@code ?a[]=x%20y}, Gateway
 * decides that it was not encoded and sends {@code %2520}.
 */
final class VerbatimUrls implements GlobalFilter, Ordered {

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        URI sent = exchange.getRequest().getURI();
        URI target = exchange.getAttribute(GATEWAY_REQUEST_URL_ATTR);
        if (target != null
                && target.getRawAuthority() != null
                && sent.getRawQuery() != null
                && target.toString().contains("%25")) {
            String path = sent.getRawPath().replaceAll("//+", "/");
            exchange.getAttributes()
                    .put(
                            GATEWAY_REQUEST_URL_ATTR,
                            URI.create(target.getScheme() + "://" + target.getRawAuthority() + path + "?"
                                    + sent.getRawQuery()));
        }
        return chain.filter(exchange);
    }

    @Override
    public int getOrder() {
        return RouteToRequestUrlFilter.ROUTE_TO_URL_FILTER_ORDER + 1;
    }
}
