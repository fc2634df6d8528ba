package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.gateway.RouteChains;
import dev.sluice.internal.policy.Limit;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.adapter.DefaultServerWebExchange;
import org.springframework.web.server.i18n.AcceptHeaderLocaleContextResolver;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The gateway's routes, as commands need them. */
public record Routes(RouteLocator locator) {
    private static final Duration DEADLINE = Duration.ofSeconds(10);

    public List<Limit> inlineLimits() {
        return all().stream()
                .flatMap(route -> RouteChains.of(route).all().stream())
                .flatMap(chain -> chain.inline().stream())
                .toList();
    }

    /** The one that is named, or else the first whose predicates take the request. */
    Route find(Arguments arguments, SyntheticRequest request, ServerWebExchange call) {
        String id = arguments.get("route");
        List<Route> routes = all();
        if (id != null) {
            return routes.stream()
                    .filter(route -> route.getId().equals(id))
                    .findFirst()
                    .orElseThrow(() -> AdminException.unknown(
                            "route", id, routes.stream().map(Route::getId).toList()));
        }
        return RouteChains.firstTaking(Flux.fromIterable(routes), exchangeFor(request, call))
                .blockOptional(DEADLINE)
                .orElseThrow(() -> new AdminException(
                        HttpStatus.NOT_FOUND,
                        "No route takes this request. If one goes by a header, add --header; or name it with --route"));
    }

    private List<Route> all() {
        return requireNonNull(locator.getRoutes().collectList().block(DEADLINE));
    }

    /**
     * An exchange for route predicates to test. Spring has no request without a connection, so it is made from the
     * admin call's.
     */
    private static ServerWebExchange exchangeFor(SyntheticRequest request, ServerWebExchange call) {
        ServerHttpRequest dressed = call.getRequest()
                .mutate()
                .method(HttpMethod.valueOf(request.method()))
                .uri(uriOf(request))
                .contextPath("")
                .headers(headers -> {
                    headers.clear();
                    headers.addAll(request.allHeaders());
                })
                .remoteAddress(new InetSocketAddress(request.address().ip().toInetAddress(), 0))
                .build();
        return new DefaultServerWebExchange(
                dressed,
                call.getResponse(),
                exchange -> Mono.empty(),
                ServerCodecConfigurer.create(),
                new AcceptHeaderLocaleContextResolver());
    }

    private static URI uriOf(SyntheticRequest request) {
        try {
            return URI.create("http://localhost" + request.target());
        } catch (IllegalArgumentException e) {
            throw AdminException.wrongUsage(
                    "Expected the path as a client sends it, with such things as spaces percent-encoded");
        }
    }
}
