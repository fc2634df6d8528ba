package dev.sluice.app;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RawUpstream;
import dev.sluice.testing.Upstream;
import dev.sluice.testing.WebSocketCases;
import dev.sluice.testing.Wire;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The gateway in front of an API that knows nothing of it. */
class EdgeIT implements WebSocketCases {

    @TempDir
    static Path directory;

    @AutoClose
    static final Upstream upstream = new Upstream();

    @AutoClose
    static final RawUpstream raw = new RawUpstream();

    @AutoClose
    static Jar gateway;

    private final Client client = gateway.client();

    @BeforeAll
    static void start() throws IOException {
        Path policies = Files.createDirectory(directory.resolve("policies"));
        Files.writeString(policies.resolve("platform.yaml"), "{ip: {edge: 1000/d}, plans: {anonymous: reject}}");
        Files.writeString(directory.resolve("application.yml"), """
                spring.cloud.gateway.server.webflux.routes:
                  - {id: down, uri: "%s", predicates: [Path=/down], filters: [IpRateLimit]}
                  - {id: open, uri: "%2$s", predicates: [Path=/open/**]}
                  - {id: raw, uri: "%3$s", predicates: [Path=/raw/**], filters: [IpRateLimit=1000/d]}
                  - {id: glob, uri: "%2$s", predicates: [Path=/glob/*-*-*.csv]}
                  - {id: nested, uri: "%2$s", predicates: ["Path=/nested/{x:(?:a|b)+}"]}
                  - {id: strip, uri: "%3$s", predicates: [Path=/strip/**], filters: [StripPrefix=1]}
                  - {id: set, uri: "%3$s", predicates: [Path=/set], filters: ["SetRequestHeader=X-Foo, ours"]}
                  - {id: root, uri: "%3$s", predicates: [Path=/, Method=OPTIONS]}
                  - {id: breaker, uri: "%2$s", predicates: [Path=/breaker], filters: [CircuitBreaker=api]}
                  - {id: broken, uri: "%1$s", predicates: [Path=/broken], filters: [CircuitBreaker=broken]}
                  - id: fallback
                    uri: "%1$s"
                    predicates: [Path=/fallback]
                    filters: [{name: CircuitBreaker, args: {fallbackUri: "forward:/open"}}]
                  - id: loop
                    uri: "%1$s"
                    predicates: [Path=/loop/**]
                    filters: [{name: CircuitBreaker, args: {fallbackUri: "forward:/loop/fallback"}}]
                  - {id: host, uri: "%3$s", predicates: [Path=/host], filters: [PreserveHostHeader]}
                  - {id: socket, uri: "%2$s", predicates: [Path=/socket/**], filters: [%4$s]}
                  - id: own-cors
                    uri: %2$s
                    predicates: [Path=/own-cors]
                    metadata: {cors: {allowedOrigins: "https://app.example", allowedMethods: PUT}}
                """.formatted(
                        Loopback.url(Loopback.freePort()), upstream.url(), raw.url(), FILTERS));
        gateway = Jar.run(
                directory,
                "--policies",
                "policies",
                "--upstream",
                upstream.url(),
                Jar.FIND_LEAKS,
                "--sluice.access-log.enabled=true",
                "--sluice.access-log.file=access.log",
                "--management.endpoint.health.probes.add-additional-paths=true");
    }

    @AfterAll
    static void nothingLeaked() throws IOException {
        gateway.assertCalm();
    }

    @Override
    public Client client() {
        return client;
    }

    @Override
    public Upstream upstream() {
        return upstream;
    }

    @Override
    public Path accessLog() {
        return directory.resolve("access.log");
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
                X_Forwarded_For: 6.6.6.6
                X-Real-IP: 6.6.6.6
                x_real_ip: 6.6.6.6
                X-Mine: 1
                x-mine: 2

                """)) {
            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .contains("X-Mine: a")
                    .doesNotContain("timeout=5");
        }

        var headers = upstream.seen().get(0).headers();
        assertThat(headers.names())
                .doesNotContain(
                        "X-Hop",
                        "Proxy-Authorization",
                        "Forwarded",
                        "X-Forwarded-Prefix",
                        "X_Forwarded_For",
                        "x_real_ip");
        assertThat(headers.getAll("X-Real-IP")).containsExactly("127.0.0.1");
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
        await().until(() -> Files.readString(accessLog()).contains("\"status\":200,\"cut\":\"upstream\""));
        assertThat(gateway.output()).doesNotContain("s3cr3t");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/p/https://example.test/a",
                "//a/./b//",
                "/f/report[1].pdf",
                "/a%2Fb%zz;c=d",
                "/a|b\\c",
                "/caf\u00C3\u00A9",
                "?",
                "?q=50%",
                "?q=a|b^c",
                "?q={\"a\":1}",
                "?a[]=x%20y",
                "?token=abc==&q=a+b%2Bc",
                "?q=\u00E2\u0082\u00AC&r=%e2"
            })
    void theUpstreamGetsTheTargetAsItWasSent(String rest) throws IOException {
        raw.answer(request -> RawUpstream.ok(request.split(" ", -1)[1]));

        assertThat(exchange("GET /raw" + rest + " HTTP/1.1\nHost: x\n\n")).endsWith("\n\n/raw" + rest);
        assertThat(exchange(HANDSHAKE.replace("/socket/ws", "/raw" + rest))).endsWith("\n\n/raw" + rest);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ' ',
            value = {
                "/strip/a[1]?q=50%&a[]=| /a%5B1%5D?q=50%&a[]=|",
                "http://other.test/raw/a?b#c /raw/a?b",
                "/raw?q=\u00FF /raw?q=%FF"
            })
    void onlyWhatCannotGoAsItCameIsChanged(String sent, String received) throws IOException {
        raw.answer(request -> RawUpstream.ok(request.split(" ", -1)[1]));

        assertThat(exchange("GET " + sent + " HTTP/1.1\nHost: x\n\n")).endsWith("\n\n" + received);
    }

    @Test
    void aResponseThatBreaksOffIsAResetToAClientOfHttp10() throws IOException {
        Semaphore begun = new Semaphore(0);
        raw.run(wire -> {
            wire.head();
            wire.send("HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n4\nhalf\n");
            begun.acquire();
        });

        try (Wire wire = client.connect()) {
            wire.send("GET /raw HTTP/1.0\n\n").until("half");
            begun.release();

            assertThatThrownBy(wire::rest).hasMessageContaining("reset");
        }
    }

    @Test
    void longUrlsAndLargeHeadersPassBothWays() throws IOException {
        String target = "/raw?q=" + "u".repeat(16 * 1024 - 7);
        String cookie = "a=" + "c".repeat(65_000);
        raw.answer(request -> request.contains(target) && request.contains(cookie)
                ? "HTTP/1.1 204 OK\nSet-Cookie: " + cookie + "\n\n"
                : "");

        assertThat(exchange("GET " + target + " HTTP/1.1\nHost: x\nCookie: " + cookie + "\n\n"))
                .startsWith("HTTP/1.1 204")
                .contains(cookie);
    }

    @Test
    void anIdleConnectionKeepsNothingOfALargeHeader() throws IOException {
        long before = gateway.liveHeapMegabytes();
        try (Flood flood = new Flood(client)) {
            for (int i = 0; i < 500; i++) {
                Wire wire = flood.open(
                                1, unused -> "GET /keyed HTTP/1.1\nHost: x\nCookie: " + "c".repeat(60_000) + "\n\n")
                        .get(0);
                assertThat(wire.message()).startsWith("HTTP/1.1 401");
            }

            assertThat(gateway.liveHeapMegabytes() - before)
                    .as("of the 30 MB that were sent")
                    .isLessThan(15);
        }
    }

    @Test
    void beyondThatARefusalSaysWhy() throws IOException {
        raw.answer(request -> "HTTP/1.1 204 OK\nSet-Cookie: a=" + "c".repeat(66_000) + "\n\n");

        assertThat(exchange("GET /raw?key=s3cr3t" + "u".repeat(17_000) + " HTTP/1.1\nHost: x\n\n"))
                .startsWith("HTTP/1.1 414")
                .contains("longer than 16416 bytes");
        assertThat(exchange("GET /raw HTTP/1.1\nHost: x\nCookie: " + "c".repeat(1_000_000) + "\n\n"))
                .startsWith("HTTP/1.1 431")
                .contains("larger than 65536 bytes");
        assertThat(exchange("GET /raw HTTP/1.1\nHost: x\n" + "a: b\n".repeat(2000) + "\n"))
                .startsWith("HTTP/1.1 431")
                .contains("up to 2000 header fields");
        assertThat(exchange("nonsense with more words\n\n"))
                .startsWith("HTTP/1.1 400")
                .contains("not valid HTTP");
        assertThat(exchange("GET /raw HTTP/1.1\nHost: x\n\n"))
                .startsWith("HTTP/1.1 502")
                .contains("too large");
        assertThat(gateway.output()).doesNotContain("s3cr3t");
    }

    @ParameterizedTest
    @CsvSource({
        "GET, 0, X-Any, 200, 2",
        "DELETE, 0, X-Any, 200, 2",
        "PUT, 200000, X-Any, 200, 2",
        "PUT, 2000000, X-Any, 200, 1",
        "POST, 10, X-Any, 502, 1",
        "PUT, 10, Idempotency-Key, 502, 1"
    })
    void onlyAnIdempotentRequestIsSentAgainWhenAPooledConnectionTurnsOutClosed(
            String method, int size, String header, int status, int arrivals) throws IOException {
        AtomicInteger arrived = new AtomicInteger();
        raw.run(wire -> {
            for (int served = 0; true; served++) {
                String request = wire.message();
                arrived.addAndGet(request.contains("/raw/again") ? 1 : 0);
                if (served > 0) {
                    return;
                }
                wire.send(RawUpstream.ok("" + (request.length() - request.indexOf("\n\n") - 2)));
            }
        });

        try (Wire wire = client.connect()) {
            long before = remaining(wire.send("GET /raw HTTP/1.1\nHost: x\n\n").message());
            String reply = wire.send("%s /raw/again HTTP/1.1\nHost: x\n%s: 1\nContent-Length: %d\n\n%s"
                            .formatted(method, header, size, "x".repeat(size)))
                    .message();

            assertThat(reply).startsWith("HTTP/1.1 " + status).endsWith(status == 200 ? "\n\n" + size : "}\n");
            assertThat(arrived).hasValue(arrivals);
            assertThat(remaining(reply)).isEqualTo(before - 1);
        }
    }

    @Test
    void aRequestIsSentAgainOnlyOnce() throws IOException {
        AtomicInteger arrived = new AtomicInteger();
        raw.run(wire -> {
            while (!wire.message().contains("/raw/never")) {
                wire.send(RawUpstream.ok(""));
            }
            arrived.incrementAndGet();
        });

        try (Wire wire = client.connect()) {
            wire.send("GET /raw HTTP/1.1\nHost: x\n\n").message();

            assertThat(wire.send("GET /raw/never HTTP/1.1\nHost: x\n\n").message())
                    .startsWith("HTTP/1.1 502");
            assertThat(arrived).hasValue(2);
        }
    }

    @Test
    void aConnectionIsNotUsedAgainAfterTwoIdleSeconds() throws Exception {
        raw.run(wire -> {
            wire.message();
            wire.send(RawUpstream.ok("new")).message();
        });

        try (Wire wire = client.connect()) {
            for (int i = 0; i < 2; i++) {
                assertThat(wire.send("POST /raw HTTP/1.1\nHost: x\n\n").message())
                        .endsWith("new");
                Thread.sleep(i == 0 ? 2000 : 0);
            }
        }
    }

    @Test
    void aResponseThatNobodyAskedForReachesNobody() throws IOException {
        raw.run(wire -> {
            wire.message();
            wire.send(RawUpstream.ok("one") + "HTTP/1.1 200 OK\nContent-Length: 6\n\nsec")
                    .rest();
        });

        try (Wire wire = client.connect()) {
            assertThat(wire.send("GET /raw HTTP/1.1\nHost: x\n\n").message()).endsWith("one");
            assertThat(wire.send("POST /raw HTTP/1.1\nHost: x\n\n").message()).endsWith("one");
        }
    }

    @Test
    void aHandshakeGetsTheUpstreamsOwnRefusal() throws IOException {
        raw.answer(request -> "HTTP/1.1 401 No\nWWW-Authenticate: Bearer\nContent-Length: 2\n\nno");

        assertThat(exchange(HANDSHAKE.replace("/socket", "/raw")))
                .startsWith("HTTP/1.1 401")
                .contains("WWW-Authenticate: Bearer")
                .endsWith("no");
    }

    @ParameterizedTest
    @CsvSource({"http://x, 200", "https://x, 200", "https://x:8443, 403", "https://made-up.example, 403"})
    void onlyASitesOwnPagesMayOpenAWebSocketEvenIfTlsEndedInFront(String origin, int status) throws IOException {
        raw.answer(request -> RawUpstream.ok("ok"));

        assertThat(exchange(HANDSHAKE
                        .replace("/socket/ws", "/raw")
                        .replace("Host: x", "Host: x\nX-Forwarded-Host: made-up.example\nOrigin: " + origin)))
                .startsWith("HTTP/1.1 " + status);
    }

    @Test
    void afterTheUpstreamsOwn101BytesFlowUntouched() throws IOException {
        byte[] bytes = new byte[700_000];
        new Random(1).nextBytes(bytes);
        raw.run(wire -> {
            assertThat(wire.head())
                    .contains("Sec-WebSocket-Key: AAAA", "Sec-WebSocket-Protocol: a, b", "Upgrade: websocket");
            wire.send(
                    "HTTP/1.1 101 OK\nConnection: Upgrade\nUpgrade: websocket\nSec-WebSocket-Accept: theirs\nSec-WebSocket-Protocol: b\n\nfirst");
            wire.sendBytes(wire.bytes(bytes.length));
        });

        try (Wire wire = client.connect()) {
            assertThat(wire.send(HANDSHAKE
                                    .replace("/socket", "/raw")
                                    .replace("Host: x", "Host: x\nSec-WebSocket-Protocol: a, b"))
                            .head())
                    .startsWith("HTTP/1.1 101")
                    .contains("Sec-WebSocket-Accept: theirs", "Sec-WebSocket-Protocol: b", "Upgrade: websocket")
                    .doesNotContainIgnoringCase("chunked");
            assertThat(wire.until("first")).isEqualTo("first");
            assertThat(wire.sendBytes(bytes).rest().getBytes(ISO_8859_1)).isEqualTo(bytes);
        }
    }

    @Test
    void noOtherUpgradeGetsPastTheLimits() throws IOException {
        raw.answer(request -> "HTTP/1.1 101 OK\nConnection: Upgrade\nUpgrade: h2c\n\n");

        assertThat(exchange(HANDSHAKE.replace("/socket", "/raw"))).startsWith("HTTP/1.1 502");
        assertThat(exchange("GET /raw HTTP/1.1\nHost: x\n\n")).startsWith("HTTP/1.1 502");
    }

    @Test
    void javasClientWhichAsksForHttp2UnbiddenCanPost() throws Exception {
        upstream.answer((request, response) -> response.send(request.receive().retain()));

        var response = java.net.http.HttpClient.newHttpClient()
                .send(client.build("POST /open", BodyPublishers.ofString("body")), BodyHandlers.ofString());

        assertThat(response.body()).isEqualTo("body");
    }

    @Test
    void theHeadOfASilentStreamGoesAtOnce() throws IOException {
        raw.run(wire -> {
            wire.head();
            wire.send("HTTP/1.1 200 OK\nContent-Type: text/event-stream\nTransfer-Encoding: chunked\n\n")
                    .rest();
        });

        try (Wire wire = client.connect()) {
            assertThat(wire.send("GET /raw HTTP/1.1\nHost: x\n\n").head()).contains("text/event-stream", "RateLimit");
        }
        await().until(() -> raw.openConnections() == 0);
    }

    @RepeatedTest(10)
    void anAnswerInTheMiddleOfAnUploadArrives() throws IOException {
        raw.run(wire -> {
            wire.head();
            wire.bytes(100_000);
            wire.send("HTTP/1.1 413 No\nConnection: close\nContent-Length: 3\n\nbig");
        });

        assertThat(exchange("POST /raw HTTP/1.1\nHost: x\nContent-Length: 8000000\n\n" + "x".repeat(8_000_000)))
                .startsWith("HTTP/1.1 413")
                .endsWith("big");
    }

    @ParameterizedTest
    @CsvSource({
        "UPSTREAM/a?b=c, http://api.example:8443/a?b=c",
        "UPSTREAM, http://api.example:8443",
        "UPSTREAM0/a, UPSTREAM0/a",
        "https://login.example/?next=UPSTREAM/a, https://login.example/?next=UPSTREAM/a",
        "/a, /a"
    })
    void aRedirectToTheUpstreamsOwnAddressNamesTheHostThatWasAsked(String sent, String received) throws IOException {
        raw.answer(request ->
                "HTTP/1.1 302 Found\nLocation: " + sent.replace("UPSTREAM", raw.url()) + "\nContent-Length: 0\n\n");

        assertThat(exchange("GET /raw HTTP/1.1\nHost: api.example:8443\nX-Forwarded-Host: evil.example\n\n"))
                .containsIgnoringCase("Location: " + received.replace("UPSTREAM", raw.url()) + "\n");
    }

    @Test
    void soDoesOneToTheClientsHostAtTheUpstreamsPort() throws IOException {
        raw.answer(request -> "HTTP/1.1 301 Moved\nLocation: " + raw.url().replace(Loopback.HOST, "api.example")
                + "/host/\nContent-Length: 0\n\n");

        assertThat(exchange("GET /host HTTP/1.1\nHost: api.example\n\n"))
                .containsIgnoringCase("Location: http://api.example/host/\n");
    }

    @Test
    void bodiesAndTheirFramingPassWhateverTheMethodAndVersion() throws IOException {
        raw.run(wire -> {
            String request = wire.head();
            String body = request.contains("chunked") ? wire.until("0\r\n\r\n") : "";
            wire.send("HTTP/1.1 200 OK\nConnection: close\nTransfer-Encoding: chunked\n\n2\n"
                    + (body.contains("x".repeat(1000)) ? "y!" : "n!") + "\n0\nX-Sum: 7\n\n");
        });

        try (Wire wire = client.connect()) {
            assertThat(wire.send("GET /raw HTTP/1.1\nHost: x\nTransfer-Encoding: chunked\n\n200000\n"
                                    + "x".repeat(0x200000) + "\n0\n\n")
                            .until("X-Sum: 7\r\n\r\n"))
                    .contains("y!");
        }
        try (Wire wire = client.connect()) {
            assertThat(wire.send("GET /raw HTTP/1.0\n\n").rest()).endsWith("\r\n\r\nn!");
        }
    }

    @Test
    void pipelinedRequestsAreAnsweredInOrder() throws IOException {
        raw.answer(request -> RawUpstream.ok(request.split(" ", -1)[1]));

        try (Wire wire = client.connect()) {
            wire.send(IntStream.range(0, 20)
                    .mapToObj(i -> "POST /raw/" + i + " HTTP/1.1\nHost: x\nContent-Length: 1\n\nx")
                    .collect(joining()));
            for (int i = 0; i < 20; i++) {
                assertThat(wire.message()).endsWith("/raw/" + i);
            }
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GET /raw HTTP/1.1                                             | 400
            GET /raw HTTP/1.1~Host: a~Host: b                             | 400
            GET /raw HTTP/1.1~Host: a, b                                  | 400
            GET /raw HTTP/1.1~Host: a/b                                   | 400
            GET /raw HTTP/1.1~Host:                                       | 400
            GET http://user@a/raw HTTP/1.1~Host: a                        | 400
            GET * HTTP/1.1~Host: a                                        | 400
            GET raw HTTP/1.1~Host: a                                      | 400
            GET /raw HTTP/1.1~Host: a~X-A : b                             | 400
            GET /raw HTTP/3.0~Host: a                                     | 505
            CONNECT a:443 HTTP/1.1~Host: a:443                            | 501
            POST /raw HTTP/1.1~Host: a~Transfer-Encoding: gzip, chunked   | 501
            POST /raw HTTP/1.1~Host: a~Transfer-Encoding: chunked, gzip   | 400
            POST /raw HTTP/1.1~Host: a~Transfer-Encoding: gzip            | 400
            POST /raw HTTP/1.0~Transfer-Encoding: chunked                 | 400
            POST /raw HTTP/1.1~Host: a~Content-Length: 1~Content-Length: 2 | 400
            POST /raw HTTP/1.1~Host: a~Content-Length: 5~Transfer-Encoding: chunked | 400
            """)
    void aRequestThatCannotBeForwardedAsItIsEndsItsConnection(String head, int status) throws IOException {
        raw.answer(RawUpstream::ok);

        try (Wire wire = client.connect()) {
            assertThat(wire.send(head.replace('~', '\n') + "\n\n0\n\nGET /raw HTTP/1.1\nHost: x\n\n")
                            .rest())
                    .matches("(?s)HTTP/1.[01] " + status + ".*")
                    .containsIgnoringCase("\ndate: ")
                    .doesNotContain("200 OK");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GET /set HTTP/1.1~Host: x~Connection: X-Foo                  | X-Foo: ours
            GET /set HTTP/1.1~Host: x~Connection: X-Foo~X-Foo: ours      | X-Foo: ours
            GET http://other.test:81/host HTTP/1.1~Host: x               | host: other.test:81
            GET /host HTTP/1.1~Host: [::1]:81                            | host: [::1]:81
            GET /host HTTP/1.1~Host: my_service                          | host: my_service
            OPTIONS * HTTP/1.1~Host: x                                   | OPTIONS * HTTP/1.1
            OPTIONS /raw HTTP/1.1~Host: x~Max-Forwards: 3                | Max-Forwards: 2
            OPTIONS /raw HTTP/1.1~Host: x~Max-Forwards: 0                | "Max-Forwards is 0
            GET /raw HTTP/1.1~Host: x~Max-Forwards: 0                    | Max-Forwards: 0
            POST /raw HTTP/1.1~Host: x~Connection: Content-Length~Content-Length: 0 | Content-Length: 0
            """)
    void whatAnIntermediaryHasToKeepOrChange(String head, String seen) throws IOException {
        raw.answer(RawUpstream::ok);

        assertThat(exchange(head.replace('~', '\n') + "\n\n"))
                .containsIgnoringCase(seen)
                .containsIgnoringCase("\ndate: ");
    }

    @Test
    void aResponseInATransferCodingThatWasNotAskedForIsABadGateway() throws IOException {
        raw.answer(request -> "HTTP/1.1 200 OK\nTransfer-Encoding: gzip, chunked\n\n1\na\n0\n\n");

        assertThat(exchange("GET /raw HTTP/1.1\nHost: x\n\n")).startsWith("HTTP/1.1 502");
    }

    @Test
    void aPipelinedRequestThatAsksToCloseIsTheLastToBeAnswered() throws IOException {
        raw.answer(request -> RawUpstream.ok(request.split(" ", -1)[1]));
        String get = "GET /raw/%d HTTP/1.1\nHost: x\n%s\n";

        try (Wire wire = client.connect()) {
            wire.send(IntStream.range(0, 4)
                    .mapToObj(i -> get.formatted(i, i == 2 ? "Connection: close\n" : ""))
                    .collect(joining()));

            assertThat(wire.rest())
                    .containsSubsequence("/raw/0", "/raw/1", "close", "/raw/2")
                    .endsWith("/raw/2");
        }
    }

    @Test
    void aCircuitBreakerLetsManySlowRequestsRunAndOpensOnFailures() {
        upstream.answer((request, response) -> Mono.delay(Duration.ofMillis(1200))
                .then(response.send(request.receive().retain()).then()));

        assertThat(Client.flood(40, 40, i -> client.sendAsync("GET /breaker"))).isEqualTo(Map.of(200, 40L));
        assertThat(client.post("/fallback", "text/plain", "body").body()).isEqualTo("body");
        assertThat(client.statuses(101, "GET /broken")).startsWith(502).endsWith(503);
    }

    @Test
    void aFallbackThatLeadsBackToItsRouteEndsWithTheUpstreamsFailure() {
        assertThat(client.status("GET /loop")).isEqualTo(502);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aBrokenChunkIsNotTheEndOfTheBody(boolean isHeadSent) throws Exception {
        Queue<String> seen = new ConcurrentLinkedQueue<>();
        Semaphore begun = new Semaphore(0);
        raw.run(wire -> {
            String head = wire.head();
            begun.release();
            seen.add(head + wire.rest());
        });
        String start = "POST /raw HTTP/1.1\nHost: x\nTransfer-Encoding: chunked\n\n3\nabc\n";

        try (Wire wire = client.connect()) {
            wire.send(isHeadSent ? start : "");
            begun.acquire(isHeadSent ? 1 : 0);

            assertThat(wire.send(isHeadSent ? "zz\n" : start + "zz\n").rest()).startsWith("HTTP/1.1 400");
        }
        await().until(() -> raw.openConnections() == 0);
        assertThat(seen).allMatch(request -> request.contains("chunked") && !request.endsWith("0\r\n\r\n"));
    }

    @Test
    void theManagementPortHasNoRoutes() {
        assertThat(gateway.management().status("GET /open")).isEqualTo(404);
    }

    @Test
    void aProbeOnTheTrafficPortComesBeforeTheRoutes() {
        assertThat(client.send("GET /livez").body()).contains("UP");
    }

    private String exchange(String request) throws IOException {
        try (Wire wire = client.connect()) {
            return wire.send(request).message();
        }
    }

    private static long remaining(String response) {
        return Long.parseLong(response.replaceFirst("(?s).*\nRateLimit-Remaining: (\\d+).*", "$1"));
    }

    @Test
    void aPathThatIsTooLongForARoutesPatternIsABadRequest() {
        assertThat(Stream.of(
                        "/glob/a-b-c.csv", "/glob/" + "-".repeat(2000), "/nested/ab", "/nested/" + "ab".repeat(7000)))
                .map(path -> client.status("GET " + path))
                .containsExactly(200, 400, 200, 400);
    }

    /**
     * While the gateway is stopped, a response comes for a client that resets, and others connect. The gateway then closes
     * the first socket, and one of the others gets its file descriptor while epoll's event for the reset is still to come.
     */
    @RepeatedTest(6)
    void aNewConnectionDoesNotInheritAnotherClientsReset() throws Exception {
        BlockingQueue<Wire> held = new LinkedBlockingQueue<>();
        raw.run(wire -> {
            wire.message();
            held.add(wire);
            wire.rest();
        });
        Wire leaving = client.connect().send("GET /raw HTTP/1.1\nHost: x\n\n");
        Wire answering = held.take();
        // Event loops take connections in turns. The next is to be on the loop of the one that leaves.
        List<Wire> newcomers = new ArrayList<>();
        while (newcomers.size() < Runtime.getRuntime().availableProcessors() - 1) {
            newcomers.add(client.connect().send("GET /open HTTP/1.1\nHost: x\n\n"));
            newcomers.get(newcomers.size() - 1).message();
        }
        gateway.signal("STOP");
        try {
            answering.send(RawUpstream.ok("x".repeat(40_000)));
            for (int i = 0; i < 3; i++) {
                newcomers.add(client.connect());
            }
            leaving.reset();
        } finally {
            gateway.signal("CONT");
        }

        for (Wire newcomer : newcomers) {
            try (newcomer) {
                newcomer.send("GET /open HTTP/1.1\nHost: x\n\n".repeat(2));
                assertThat(List.of(newcomer.message(), newcomer.message()))
                        .allMatch(reply -> reply.startsWith("HTTP/1.1 200"));
            }
        }
    }
}
