package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Wire;
import java.io.IOException;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.route.builder.RouteLocatorBuilder;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Mono;

/** Gateway's filters that keep a request's body, on a connection whose requests share one read buffer. */
@Tag("slow")
class KeptBodiesTest {

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .route("retry", "Retry=1")
            .route("limited", "IpRateLimit=1000/h, Retry=1")
            .route("cached", "Retry=1, {name: CacheRequestBody, args: {bodyClass: java.lang.String}}")
            .with(JavaRoutes.class)
            .start();

    /** The filter and the predicate that only Java can configure. */
    static final class JavaRoutes {
        @Bean
        RouteLocator javaRoutes(RouteLocatorBuilder builder, @Value("${upstream}") String upstream) {
            return builder.routes()
                    .route(route -> route.path("/modified")
                            .filters(filters -> filters.modifyRequestBody(
                                    String.class, String.class, (exchange, body) -> Mono.just(body)))
                            .uri(upstream))
                    .route(route -> route.path("/read")
                            .and()
                            .readBody(String.class, body -> true)
                            .uri(upstream))
                    .build();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"retry", "limited", "cached", "modified", "read"})
    void aRequestThatEndsLeavesTheBodiesOfThoseBehindItAlone(String route) throws IOException {
        gateway.upstream()
                .answer((request, response) ->
                        response.sendString(request.receive().aggregate().asString()));
        List<String> bodies = List.of("first", "other", "third");

        try (Wire wire = gateway.client().connect()) {
            wire.send(bodies.stream()
                    .map(body -> "POST /" + route + " HTTP/1.1\nHost: x\nContent-Length: 5\n\n" + body)
                    .collect(Collectors.joining()));

            for (String body : bodies) {
                assertThat(wire.message()).startsWith("HTTP/1.1 200").endsWith(body);
            }
        }
    }
}
