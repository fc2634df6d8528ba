package dev.sluice.edge.route;

import dev.sluice.edge.upstream.Proxy;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.cloud.gateway.event.EnableBodyCachingEvent;
import org.springframework.cloud.gateway.filter.ForwardPathFilter;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.NettyRoutingFilter;
import org.springframework.cloud.gateway.filter.NettyWriteResponseFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.filter.RouteToRequestUrlFilter;
import org.springframework.cloud.gateway.filter.WebsocketRoutingFilter;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.context.event.EventListener;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotationAwareOrderComparator;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Runs a route's filters. Its chain is built once, in Gateway's order, and without the global filters that cannot apply. */
public final class RouteFilters extends FilteringWebHandler {

    private static final Set<Class<?>> REPLACED =
            Set.of(NettyRoutingFilter.class, NettyWriteResponseFilter.class, WebsocketRoutingFilter.class);

    /** NoLoadBalancerClientFilter is not public, so these are matched by name. */
    private static final Set<String> ONLY_FOR_OTHER_SCHEMES = Set.of(
            RouteToRequestUrlFilter.class.getSimpleName(),
            ForwardPathFilter.class.getSimpleName(),
            "NoLoadBalancerClientFilter");

    private static final String FIRST_ROUTE = RouteFilters.class.getName();

    private final List<GlobalFilter> globals;
    private final Proxy proxy;
    private final Set<String> cachingRoutes = ConcurrentHashMap.newKeySet();
    private volatile IdentityHashMap<Route, GatewayFilterChain> chains = new IdentityHashMap<>();

    RouteFilters(List<GlobalFilter> globals, Proxy proxy) {
        super(List.of(), false);
        this.globals = globals.stream()
                .filter(filter -> !REPLACED.contains(filter.getClass()))
                .toList();
        this.proxy = proxy;
    }

    /** Notes a route whose request bodies are kept, as for {@code Retry} and for a {@code CircuitBreaker}'s fallback. */
    @EventListener
    void cachesBodies(EnableBodyCachingEvent event) {
        cachingRoutes.add(event.getRouteId());
    }

    /** Forgets the routes from before. */
    void prepare(List<Route> routes) {
        IdentityHashMap<Route, GatewayFilterChain> next = new IdentityHashMap<>();
        routes.forEach(route -> next.put(route, chainOf(route)));
        chains = next;
    }

    /** Runs the route's chain. A request that meets a refresh half way may have a route that is not prepared. */
    @Override
    public Mono<Void> handle(ServerWebExchange exchange) {
        Route route = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        GatewayFilterChain prepared = chains.get(route);
        GatewayFilterChain chain = prepared != null ? prepared : chainOf(route);
        Object first = exchange.getAttributes().putIfAbsent(FIRST_ROUTE, route.getId());
        if (first == null) {
            return chain.filter(exchange);
        }
        // A forward or a fallback has led here. One that comes back to a route would never end.
        String entered = FIRST_ROUTE + route.getId();
        return Mono.deferContextual(outer -> first.equals(route.getId()) || outer.hasKey(entered)
                ? Mono.error(new ResponseStatusException(HttpStatus.LOOP_DETECTED))
                : chain.filter(exchange).contextWrite(inner -> inner.put(entered, true)));
    }

    private GatewayFilterChain chainOf(Route route) {
        List<GatewayFilter> filters = new ArrayList<>(
                BufferingFilters.guardsOf(route, cachingRoutes.contains(route.getId()), proxy.buffers()));
        filters.addAll(proxy.stepsOf(route));
        for (GlobalFilter global : globals) {
            if (!Proxy.isDirect(route)
                    || !ONLY_FOR_OTHER_SCHEMES.contains(global.getClass().getSimpleName())) {
                filters.add(new OrderedGatewayFilter(
                        global::filter,
                        global instanceof Ordered ordered ? ordered.getOrder() : Ordered.LOWEST_PRECEDENCE));
            }
        }
        filters.addAll(route.getFilters());
        AnnotationAwareOrderComparator.sort(filters);
        GatewayFilterChain chain = exchange -> Mono.empty();
        for (int i = filters.size() - 1; i >= 0; i--) {
            chain = link(filters.get(i), chain);
        }
        return chain;
    }

    /** Joins a filter to the rest. It is deferred, because {@code Retry} subscribes to the rest of the chain again. */
    private static GatewayFilterChain link(GatewayFilter filter, GatewayFilterChain next) {
        return exchange -> Mono.defer(() -> filter.filter(exchange, next));
    }
}
