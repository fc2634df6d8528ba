package dev.sluice.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** What holds for a WebSocket in a host app and in the standalone gateway alike. */
public interface WebSocketCases {

    /** The filters of the route {@code /socket/**}. */
    String FILTERS =
            "{name: IpRateLimit, args: {in-flight: 1, match: /socket/ws}}, {name: IpRateLimit, args: {name: time, limit: 100000/365d, cost: duration-ms}}";

    String HANDSHAKE = """
            GET /socket/ws HTTP/1.1
            Host: x
            Connection: Upgrade
            Upgrade: websocket
            Sec-WebSocket-Version: 13
            Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==

            """;

    Client client();

    Upstream upstream();

    Path accessLog();

    @Test
    default void aWebSocketHoldsItsSlotAndRunsUpItsTimeUntilItCloses() throws Exception {
        upstream()
                .answer((request, response) -> request.uri().endsWith("/ws")
                        ? response.sendWebsocket((in, out) -> in.receive().then())
                        : response.send());

        try (Wire first = client().connect()) {
            assertThat(first.send(HANDSHAKE).head()).startsWith("HTTP/1.1 101").contains("RateLimit");
            Thread.sleep(500);
            assertThat(secondHandshake()).startsWith("HTTP/1.1 429");
            assertThat(linesOfSockets()).isEmpty();
        }

        await().until(() -> !linesOfSockets().isEmpty());
        assertThat(linesOfSockets().get(0).get("duration_ms").asDouble()).isGreaterThan(500);
        await().until(() -> secondHandshake().startsWith("HTTP/1.1 101"));
        assertThat(client().send("GET /socket/peek").remaining("time")).isLessThan(100_000 - 500);
    }

    private String secondHandshake() throws IOException {
        try (Wire second = client().connect()) {
            return second.send(HANDSHAKE).head();
        }
    }

    private List<JsonNode> linesOfSockets() throws IOException {
        return Files.readAllLines(accessLog()).stream()
                .map(JsonMapper.shared()::readTree)
                .filter(line -> line.get("route").asString().equals("socket")
                        && line.get("status").asInt() == 101)
                .toList();
    }
}
