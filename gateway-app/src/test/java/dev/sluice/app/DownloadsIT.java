package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Bills for downloads, against the bytes that clients have received from the built jar. */
class DownloadsIT {

    private static final int MB = 1 << 20;
    private static final int PART = 64 * 1024;

    /** Linux lets the two buffers of a connection grow to 4 and 6 MB. */
    private static final long SOCKET_BUFFERS = 10 * MB;

    @TempDir
    static Path directory;

    @AutoClose
    static final RedisServer redis = RedisServer.started();

    @AutoClose
    static final Upstream upstream = new Upstream();

    @AutoClose
    static Jar gateway;

    @BeforeAll
    static void start() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), """
                plans:
                  anonymous: reject
                  large: {egress: {by: tenant, limit: 5TB/month, cost: response-bytes}}
                  small: {egress: {by: tenant, limit: 5MB/month, cost: response-bytes}}
                endpoints: {rows: {match: /rows/**, limit: 1000/d, cost: "response-header:X-Rows"}}
                """);
        for (String tenant : List.of("whole", "leaving", "other")) {
            Files.writeString(directory.resolve(tenant + ".yaml"), MountedVolume.tenant(tenant, "large", tenant));
        }
        for (String tenant : List.of("capped", "told")) {
            Files.writeString(directory.resolve(tenant + ".yaml"), MountedVolume.tenant(tenant, "small", tenant));
        }
        upstream.answer((request, response) -> {
            String[] path = request.uri().split("/", -1);
            int parts = request.requestHeaders().contains("Range") ? 2 : Integer.parseInt(path[2]);
            if (!path[1].equals("chunked") && !path[1].equals("events")) {
                response.header("Content-Length", Long.toString((long) parts * PART));
            }
            return response.status(request.requestHeaders().contains("Range") ? 206 : 200)
                    .header("Content-Type", path[1].equals("events") ? "text/event-stream" : "application/zip")
                    .sendByteArray(Flux.range(0, request.method().name().equals("HEAD") ? 0 : parts)
                            .map(part -> new byte[PART]));
        });
        gateway = Jar.run(
                directory,
                "--upstream=" + upstream.url(),
                "--policies=.",
                "--redis=" + redis.url(),
                "--sluice.admin.token=t",
                Jar.FIND_LEAKS);
    }

    @Test
    void theBillHasExactlyWhatWasReceived() {
        Client client = gateway.client().with("X-API-Key: whole");
        long received = Stream.of(
                        client.send("GET /sized/96"),
                        client.send("GET /chunked/96"),
                        client.send("GET /events/20"),
                        client.send("GET /chunked/1"),
                        client.send("GET /sized/0"),
                        client.send("HEAD /sized/96"),
                        client.with("Range: bytes=0-131071").send("GET /sized/96"))
                .mapToLong(reply -> reply.body().length())
                .sum();

        assertThat(received).isEqualTo(215L * PART);
        await().untilAsserted(() -> assertThat(billOf("whole")).isEqualTo(received));
    }

    @Test
    void aClientThatHangsUpPaysForItsPart() throws IOException {
        for (String kind : List.of("sized", "chunked")) {
            long before = billOf("leaving");
            try (Socket socket =
                    gateway.client().open("GET /" + kind + "/8000 HTTP/1.1\nHost: a\nX-API-Key: leaving\n\n")) {
                socket.getInputStream().skipNBytes(20L * MB);
            }
            await().until(() -> billOf("leaving") > before);

            // What the client read includes the head and the chunks' sizes.
            assertThat(billOf("leaving") - before).isBetween(20L * MB - PART, 20L * MB + SOCKET_BUFFERS);
        }
    }

    @Test
    void aDownloadIsBrokenOffWhereItsBudgetEnds() {
        Client client = gateway.client().with("X-API-Key: capped");

        assertThatThrownBy(() -> client.send("GET /chunked/8000")).hasCauseInstanceOf(IOException.class);
        await().untilAsserted(() -> assertThat(billOf("capped")).isBetween(5L * MB - PART, 5L * MB));
    }

    @Test
    void aDownloadWhoseLengthCannotFitIsRefusedAndFree() throws IOException {
        Client client = gateway.client().with("X-API-Key: told");
        client.send("GET /sized/48");
        Client.Reply refused = client.send("GET /sized/48");

        assertThat(refused.status()).isEqualTo(429);
        assertThat(refused.json().get("detail").asString()).contains("5 MB per month. Try again");
        assertThat(client.send("GET /sized/32").body()).hasSize(2 * MB);
        assertThat(billOf("told")).isEqualTo(5 * MB);
        gateway.assertCalm();
    }

    @Test
    void aWebSocketIsRefusedSinceItsBytesWouldBeFree() throws IOException {
        try (Socket socket = gateway.client()
                .open(
                        "GET /sized/1 HTTP/1.1\nHost: a\nX-API-Key: other\nConnection: Upgrade\nUpgrade: websocket\n\n")) {
            assertThat(Client.statusLine(socket)).endsWith("426");
        }
    }

    @Test
    void aMissingCostHeaderIsCountedAndLogged() {
        gateway.client().with("X-API-Key: other").send("GET /rows/1");

        assertThat(gateway.metric("sluice.costs.missing")).isOne();
        await().until(() -> gateway.output().contains("no whole number in x-rows, so rows charged only its reserve"));
    }

    private static long billOf(String tenant) {
        return JsonMapper.shared()
                .readTree(Cli.run(
                                Map.of("SLUICE_ADMIN_URL", gateway.management().url(), "SLUICE_ADMIN_TOKEN", "t"),
                                "usage",
                                "--json",
                                "--tenant",
                                tenant)
                        .ok())
                .findValues("used")
                .stream()
                .mapToLong(JsonNode::asLong)
                .max()
                .orElse(0);
    }
}
