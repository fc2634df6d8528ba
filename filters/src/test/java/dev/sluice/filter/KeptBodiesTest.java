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

/** Gateway's filters that keep a request's body, on a connection whose requests share one read buffer. */
@Tag("slow")
class KeptBodiesTest {

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .route("retry", "Retry=1")
            .route("limited", "IpRateLimit=1000/h, Retry=1")
            .route("cached", "Retry=1, {name: CacheRequestBody, args: {bodyClass: java.lang.String}}")
            .start();

    @ParameterizedTest
    @ValueSource(strings = {"retry", "limited", "cached"})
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
