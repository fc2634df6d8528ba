package dev.sluice.edge.upstream;

import dev.sluice.edge.settings.EdgeSettings;
import dev.sluice.internal.body.ExchangeBuffers;
import java.util.ArrayList;
import java.util.List;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.NettyRoutingFilter;
import org.springframework.cloud.gateway.filter.NettyWriteResponseFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.filter.RouteToRequestUrlFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;

/** Makes the steps of a route's chain that lead to its upstream and back, in the places where Gateway has its own. */
public record Proxy(
        HttpClients clients,
        ProxyHeaders headers,
        WebSockets webSockets,
        ExchangeBuffers buffers,
        EdgeSettings settings,
        GatewayProperties gateway) {

    /** Whether it leads to an HTTP server, rather than to another route or to wherever a filter says. */
    public static boolean isDirect(Route route) {
        return UpstreamServer.isHttp(route.getUri());
    }

    public List<GatewayFilter> stepsOf(Route route) {
        List<GatewayFilter> steps = new ArrayList<>();
        steps.add(new OrderedGatewayFilter(
                new ResponseFilter(gateway.getStreamingMediaTypes()),
                NettyWriteResponseFilter.WRITE_RESPONSE_FILTER_ORDER));
        if (isDirect(route)) {
            // Gateway builds the whole URL here. The route's own stands for it, unless a later filter sets another.
            steps.add(new OrderedGatewayFilter(
                    (exchange, next) -> {
                        exchange.getAttributes().put(ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR, route.getUri());
                        return next.filter(exchange);
                    },
                    RouteToRequestUrlFilter.ROUTE_TO_URL_FILTER_ORDER));
        }
        steps.add(new OrderedGatewayFilter(new RequestFilter(this, route), NettyRoutingFilter.ORDER));
        return steps;
    }
}
