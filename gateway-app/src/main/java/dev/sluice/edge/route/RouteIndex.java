package dev.sluice.edge.route;

import dev.sluice.internal.request.PathIndex;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.springframework.cloud.gateway.handler.predicate.PathRoutePredicateFactory;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.server.PathContainer;
import org.springframework.web.server.ServerWebExchange;

/** Routes by the patterns of their {@code Path} predicates. All of a route's predicates have to hold, so that one can rule it out. */
final class RouteIndex {

    private final List<Route> routes;
    private final PathIndex paths = new PathIndex();

    /** Takes whether Gateway puts a base path before each pattern. */
    RouteIndex(List<Route> routes, boolean hasABasePath) {
        this.routes = routes;
        for (int position = 0; position < routes.size(); position++) {
            for (String pattern : hasABasePath ? List.of("/**") : patternsOf(routes.get(position))) {
                paths.add(pattern, position);
            }
        }
    }

    /** The routes that a request may take, in their order. */
    List<Route> candidatesFor(ServerWebExchange exchange) {
        BitSet found = new BitSet();
        // Gateway's predicate takes the parsed path from there.
        paths.collect(
                (PathContainer) exchange.getAttributes()
                        .computeIfAbsent(
                                ServerWebExchangeUtils.GATEWAY_PREDICATE_PATH_CONTAINER_ATTR,
                                unused -> PathContainer.parsePath(
                                        exchange.getRequest().getURI().getRawPath())),
                found);
        List<Route> candidates = new ArrayList<>(1);
        for (int position = found.nextSetBit(0); position >= 0; position = found.nextSetBit(position + 1)) {
            candidates.add(routes.get(position));
        }
        return candidates;
    }

    private static List<String> patternsOf(Route route) {
        List<String> patterns = new ArrayList<>();
        route.getPredicate().accept(predicate -> {
            if (predicate.getConfig() instanceof PathRoutePredicateFactory.Config path) {
                patterns.addAll(path.getPatterns());
            }
        });
        return patterns.isEmpty() ? List.of("/**") : patterns;
    }
}
