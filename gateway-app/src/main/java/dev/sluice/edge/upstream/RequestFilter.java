package dev.sluice.edge.upstream;

import static java.util.Objects.requireNonNull;

import dev.sluice.edge.downstream.ClientRequest;
import dev.sluice.edge.downstream.RequestTarget;
import dev.sluice.internal.gateway.ExchangeAdapter;
import java.net.URI;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.RouteMetadataUtils;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The last step of a route: sends the request on, unless it is bound for something other than an HTTP server. */
final class RequestFilter implements GatewayFilter {

    private final Proxy proxy;
    private final URI routeUrl;
    private final @Nullable Integer connectTimeout;
    private final @Nullable UpstreamServer origin;

    /** Gateway's own, which runs until the response's head. */
    private final @Nullable Duration responseTimeout;

    private final @Nullable Duration idleTimeout;

    RequestFilter(Proxy proxy, Route route) {
        this.proxy = proxy;
        this.routeUrl = route.getUri();
        Long connect = millis(route, RouteMetadataUtils.CONNECT_TIMEOUT_ATTR);
        this.connectTimeout = connect == null ? null : connect.intValue();
        this.origin = Proxy.isDirect(route) ? new UpstreamServer(routeUrl, connectTimeout, proxy.clients()) : null;
        Long response = millis(route, RouteMetadataUtils.RESPONSE_TIMEOUT_ATTR);
        boolean unlimited = response != null && response < 0;
        Duration untilTheHead =
                response == null ? proxy.clients().properties().getResponseTimeout() : Duration.ofMillis(response);
        Duration silence = proxy.settings().upstreamTimeout();
        this.responseTimeout = unlimited ? null : untilTheHead;
        this.idleTimeout =
                unlimited ? null : untilTheHead != null && untilTheHead.compareTo(silence) > 0 ? untilTheHead : silence;
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next) {
        URI url = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR);
        boolean isRoutes = url == routeUrl && origin != null;
        if (ServerWebExchangeUtils.isAlreadyRouted(exchange) || !(isRoutes || UpstreamServer.isHttp(url))) {
            return next.filter(exchange);
        }
        ServerWebExchangeUtils.setAlreadyRouted(exchange);
        if (proxy.webSockets().isFromAForbiddenOrigin(exchange)) {
            return WebSockets.FORBIDDEN.send(exchange);
        }
        UpstreamCall call = isRoutes
                ? new UpstreamCall(
                        proxy,
                        exchange,
                        requireNonNull(origin),
                        ClientRequest.of(exchange)
                                .target()
                                .after(exchange.getRequest().getURI()),
                        idleTimeout)
                : new UpstreamCall(
                        proxy,
                        exchange,
                        new UpstreamServer(url, connectTimeout, proxy.clients()),
                        RequestTarget.of(url),
                        idleTimeout);
        return responseTimeout == null
                ? call.send()
                : call.send()
                        .timeout(
                                responseTimeout,
                                Mono.error(UpstreamFailures::timeout),
                                ExchangeAdapter.lifecycleOf(exchange).loop().timers());
    }

    /** A timeout in the route's metadata; null, as in Gateway, if it has none that is a number. */
    private static @Nullable Long millis(Route route, String name) {
        String text = String.valueOf(route.getMetadata().get(name));
        return text.matches("-?\\d{1,12}") ? Long.valueOf(text) : null;
    }
}
