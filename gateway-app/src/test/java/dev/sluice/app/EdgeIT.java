package dev.sluice.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The gateway in front of an API that knows nothing of it. */
class EdgeIT {

    @TempDir
    static Path directory;

    @AutoClose
    static final Upstream upstream = new Upstream();

    @AutoClose
    static Jar gateway;

    private final Client client = gateway.client();

    @BeforeAll
    static void start() throws IOException {
        Path policies = Files.createDirectory(directory.resolve("policies"));
        Files.writeString(policies.resolve("platform.yaml"), "{ip: {edge: 1000/d}, plans: {anonymous: reject}}");
        Files.writeString(
                directory.resolve("application.yml"), """
                spring.cloud.gateway.server.webflux.routes:
                  - {id: down, uri: "%s", predicates: [Path=/down], filters: [IpRateLimit]}
                  - {id: open, uri: "%2$s", predicates: [Path=/open/**]}
                  - id: own-cors
                    uri: %2$s
                    predicates: [Path=/own-cors]
                    metadata: {cors: {allowedOrigins: "https://app.example", allowedMethods: PUT}}
                """.formatted(Loopback.url(Loopback.freePort()), upstream.url()));
        gateway = Jar.run(directory, "--policies", "policies", "--upstream", upstream.url());
    }

    @BeforeEach
    void forgetEarlierRequests() {
        upstream.reset();
    }

    @Test
    void aPreflightGoesUpstreamWithoutAKeyUnlessTheGatewayAnswersIt() {
        upstream.answer(
                (request, response) -> response.header("Access-Control-Allow-Origin", "https://upstream.example")
                        .send());
        Client browser = client.with("Access-Control-Request-Method: PUT", "Origin: https://app.example");

        assertThat(browser.send("OPTIONS /api").header("Access-Control-Allow-Origin"))
                .isEqualTo("https://upstream.example");
        assertThat(browser.send("OPTIONS /own-cors").header("Access-Control-Allow-Origin"))
                .isEqualTo("https://app.example");
        assertThat(client.with("Access-Control-Request-Method: PUT", "Origin: https://other.example")
                        .status("OPTIONS /own-cors"))
                .isEqualTo(403);
        assertThat(browser.with("X-API-Key: guess").status("OPTIONS /api")).isEqualTo(401);
        assertThat(upstream.seen()).hasSize(1);
    }

    @Test
    void anUpstreamThatIsDownIsABadGatewayAndOneLineWithoutTheQuery() {
        client.statuses(5, "GET /down?key=s3cr3t");
        Reply reply = client.send("GET /down?key=s3cr3t");

        assertThat(reply.status()).isEqualTo(502);
        assertThat(reply.header("RateLimit")).isNotNull();
        assertThat(gateway.output()).containsOnlyOnce("Route down").doesNotContain("s3cr3t", "\tat ");
    }

    @Test
    void onlyEndToEndHeadersAndTheTrueAddressGoUpstream() throws IOException {
        upstream.answer((request, response) ->
                response.header("Keep-Alive", "timeout=5").header("X-Mine", "a").send());
        try (Socket socket = client.open("""
                GET /open HTTP/1.1
                Host: x
                Connection: close, X-Hop
                X-Hop: 1
                Proxy-Authorization: a
                Forwarded: for=6.6.6.6
                X-Forwarded-For: 6.6.6.6
                X-Forwarded-Prefix: /a
                X-Mine: 1
                x-mine: 2

                """)) {
            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .contains("X-Mine: a")
                    .doesNotContain("timeout=5");
        }

        var headers = upstream.seen().get(0).headers();
        assertThat(headers.names()).doesNotContain("X-Hop", "Proxy-Authorization", "Forwarded", "X-Forwarded-Prefix");
        assertThat(headers.getAll("X-Forwarded-For")).containsExactly("127.0.0.1");
        assertThat(headers.getAll("X-Mine")).containsExactly("1", "2");
    }

    @Test
    void aResponseThatBreaksOffDoesNotLookWhole() {
        upstream.answer((request, response) -> response.sse()
                .sendString(Flux.concat(
                        Mono.just("half"), Mono.delay(Duration.ofMillis(100)).flatMap(tick -> {
                            request.withConnection(
                                    connection -> connection.channel().close().addListener(closed -> {}));
                            return Mono.never();
                        }))));

        assertThatThrownBy(() -> client.send("GET /open?key=s3cr3t")).hasCauseInstanceOf(IOException.class);
        assertThat(gateway.output()).doesNotContain("s3cr3t");
    }

    @ParameterizedTest
    @ValueSource(strings = {"q=a|b^c", "q={\"a\":1}", "a[]=x%20y", "a[b]=x|y", "token=abc==&q=x%20y", "q=a+b%2Bc"})
    void aQueryAsBrowsersSendItMeansTheSameUpstream(String query) throws IOException {
        try (Socket socket = client.open("GET /open?" + query + " HTTP/1.1\nHost: x\n\n")) {
            assertThat(Client.statusLine(socket)).endsWith("200");
        }

        assertThat(java.net.URLDecoder.decode(upstream.seen().get(0).uri(), UTF_8))
                .isEqualTo("/open?" + java.net.URLDecoder.decode(query, UTF_8));
    }
}
