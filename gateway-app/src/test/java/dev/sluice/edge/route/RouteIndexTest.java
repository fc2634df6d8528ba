package dev.sluice.edge.route;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.boot.webflux.autoconfigure.WebFluxProperties;
import org.springframework.cloud.gateway.handler.AsyncPredicate;
import org.springframework.cloud.gateway.handler.predicate.PathRoutePredicateFactory;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.HttpMethod;
import org.springframework.mock.http.server.reactive.MockServerHttpRequest;
import org.springframework.mock.web.server.MockServerWebExchange;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

class RouteIndexTest {

    private static final List<String> IN_PATTERNS = List.of("a", "B", "a.b", "*", "{v%d}", "a*", "{r%d:.*}", "é", "");
    private static final List<String> IN_PATHS =
            List.of("a", "A", "B", "%61", "a;x=1", "a.b", "ab", "%C3%A9", "a%2Fb", "");

    private final PathRoutePredicateFactory factory = new PathRoutePredicateFactory(new WebFluxProperties());

    @Test
    void everyRouteThatGatewayWouldTakeIsACandidate() {
        Random random = new Random(3);
        List<Route> routes = Stream.generate(() -> route(path(IN_PATTERNS, random)
                        + List.of("", "/**", "/{*rest}").get(random.nextInt(3))))
                .limit(300)
                .toList();
        RouteIndex index = new RouteIndex(routes, false);
        int taken = 0;
        for (int i = 0; i < 500; i++) {
            ServerWebExchange exchange = exchangeFor(path(IN_PATHS, random));
            List<Route> taking = routes.stream()
                    .filter(route ->
                            Mono.from(route.getPredicate().apply(exchange)).block())
                    .toList();

            assertThat(index.candidatesFor(exchange))
                    .as(exchange.getRequest().getURI().toString())
                    .filteredOn(taking::contains)
                    .isEqualTo(taking);
            taken += taking.size();
        }
        assertThat(taken).isGreaterThan(500);
    }

    @Test
    void aRouteWithAnotherPathIsNotTriedAndOneWithoutAPathIs() {
        Route anyPath = Route.async()
                .id("any")
                .uri("no://op")
                .predicate(exchange -> true)
                .build();
        List<Route> routes = List.of(route("/api/a/**"), anyPath, route("/api/b/**"));

        assertThat(new RouteIndex(routes, false).candidatesFor(exchangeFor("/api/b/1")))
                .isEqualTo(routes.subList(1, 3));
        assertThat(new RouteIndex(routes, true).candidatesFor(exchangeFor("/base/api/b/1")))
                .isEqualTo(routes);
    }

    private Route route(String pattern) {
        return Route.async()
                .id(pattern)
                .uri("no://op")
                .asyncPredicate(AsyncPredicate.from(exchange -> true)
                        .and(factory.applyAsync(config -> config.setPatterns(List.of(pattern)))))
                .build();
    }

    private static String path(List<String> segments, Random random) {
        return IntStream.range(0, 1 + random.nextInt(3))
                .mapToObj(
                        i -> "/" + segments.get(random.nextInt(segments.size())).replace("%d", "" + i))
                .collect(Collectors.joining());
    }

    private static ServerWebExchange exchangeFor(String path) {
        return MockServerWebExchange.from(MockServerHttpRequest.method(HttpMethod.GET, URI.create("http://a" + path)));
    }
}
