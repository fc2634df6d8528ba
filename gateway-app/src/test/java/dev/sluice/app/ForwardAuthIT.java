package dev.sluice.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import dev.sluice.testing.Wire;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;

/** Real NGINX and Caddy that ask Sluice, and a Sluice that proxies, all on one Redis. */
class ForwardAuthIT {

    private static final String TOKEN = "an-admin-token";
    private static final String PLATFORM = """
            responses: [{match: /mcp, body: {why: "{code}"}}]
            plans:
              anonymous: {daily: 100000/d}
              pro: {shared: {by: tenant, limit: 100/d}}
            endpoints:
              address: {match: /address/**, by: [ip, "header:X-Test"], limit: 3/d}
              login: {match: POST /login, by: "header:X-Test", limit: 100/d}
              host: {match: /host, when: {host: "*.example.com"}, by: "query:id", limit: 1/d}
              tool: {match: /mcp, when: {tool: search}, by: "header:X-Test", limit: 1/d, status: 402}
              slots: {match: /slots, in-flight: 1}
              short: {match: /short, algorithm: leaky-bucket, limit: 60/m, queue: 2}
              long: {match: /long, algorithm: leaky-bucket, limit: 60/m, queue: 3}
            """;

    @TempDir
    static Path directory;

    @AutoClose
    static final RedisServer redis = RedisServer.started();

    @AutoClose
    static final Upstream api = new Upstream();

    private static final Map<String, Jar> sluices = new HashMap<>();
    private static final Map<String, OtherProxy> proxies = new HashMap<>();

    @BeforeAll
    static void start() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), PLATFORM);
        for (String tenant : List.of("all", "nginx", "caddy")) {
            Files.writeString(
                    directory.resolve(tenant + ".yaml"), MountedVolume.tenant(tenant, "pro", tenant + "-key"));
        }
        sluices.put("proxying", sluice("--upstream", api.url()));
        for (String name : List.of("nginx", "caddy")) {
            sluices.put(name, sluice("--decide-for", name, "--leave-out", "--sluice.access-log.enabled=true"));
        }
        for (String name : List.of("nginx", "caddy")) {
            proxies.put(
                    name,
                    OtherProxy.asking(
                            name, directory, sluices.get(name).client().url(), api.url(), false));
        }
    }

    @AfterAll
    static void stop() {
        proxies.values().forEach(OtherProxy::close);
        sluices.values().forEach(Jar::close);
    }

    @BeforeEach
    void forget() {
        api.reset();
    }

    @ParameterizedTest
    @ValueSource(strings = {"nginx", "caddy"})
    void aToolIsKnownByItsHeaderAndARefusalHasTheApisFormat(String proxy) {
        Client client = through(proxy).with("X-Test: tool-" + proxy, "Mcp-Method: tools/call");
        client.with("Mcp-Name: search").post("/mcp", "application/json", "{}");
        Reply refused = client.with("Mcp-Name: search").post("/mcp", "application/json", "{}");

        assertThat(refused.status()).isEqualTo(402);
        assertThat(refused.header("Content-Type")).isEqualTo("application/json");
        assertThat(refused.body()).isEqualToIgnoringNewLines("{\"why\":\"insufficient_quota\"}");
        assertThat(client.with("Mcp-Name: save").status("POST /mcp")).isEqualTo(200);
    }

    @Test
    void allThreeAdmitOneLimitBetweenThem() {
        List<Client> ways = List.of(
                through("nginx"), through("caddy"), sluices.get("proxying").client());

        assertThat(Client.flood(
                        300, 12, i -> ways.get(i % 3).with("X-API-Key: all-key").sendAsync("GET /")))
                .isEqualTo(Map.of(200, 100L, 429, 200L));
        assertThat(api.seen()).hasSize(100);
    }

    @ParameterizedTest
    @ValueSource(strings = {"nginx", "caddy"})
    void theClientGetsItsQuotaAndTheUpstreamGetsTheCallerAndTheBody(String proxy) {
        // Caddy stops reading a request once its response begins, so the upstream reads first.
        api.answer((request, response) -> request.receive()
                .aggregate()
                .asString()
                .flatMap(body -> response.sendString(Mono.just(body)).then()));
        Client forger =
                through(proxy).with("X-Sluice-Tenant: forged", "X_Sluice_Plan: forged", "X-Sluice-User: forged");

        Reply reply = forger.with("X-API-Key: " + proxy + "-key").post("/a?b=c", "text/plain", "body");
        forger.send("GET /");

        assertThat(reply.body()).isEqualTo("body");
        assertThat(reply.remaining("shared")).isEqualTo(99);
        assertThat(reply.header("X-RateLimit-Limit")).isEqualTo("100");
        assertThat(api.seen().get(0).uri()).isEqualTo("/a?b=c");
        assertThat(Stream.of("X-Sluice-Tenant", "X-Sluice-Plan", "X-Request-Id")
                        .map(api.seen().get(0).headers()::get))
                .containsExactly(proxy, "pro", reply.header("X-Request-Id"));
        assertThat(api.seen().toString()).doesNotContain("forged");
        assertThat(api.seen().get(1).headers().names()).noneMatch(name -> name.matches("(?i).*sluice.*"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"nginx", "caddy"})
    void aRefusalIsATrue429WithItsHeadersAndItsReason(String proxy) {
        Client client = through(proxy).with("X-Test: refusal-" + proxy, "Origin: https://app.example.com");
        client.statuses(3, "GET /address/a.html");

        Reply reply = client.send("GET /address/a.html");

        assertThat(reply.status()).isEqualTo(429);
        assertThat(reply.number("Retry-After")).isPositive();
        assertThat(reply.remaining("address")).isZero();
        assertThat(reply.header("Content-Type")).isEqualTo("application/problem+json");
        assertThat(reply.header("Access-Control-Expose-Headers")).contains("Retry-After", "RateLimit-Policy");
        assertThat(reply.json().get("detail").asString()).contains("3 requests per day");
        assertThat(client.status("HEAD /address/a")).isEqualTo(429);
        assertThat(through(proxy).with("X-Test: a", "X-Test: b").status("GET /address/a"))
                .isEqualTo(400);
        await().until(() -> sluices.get(proxy)
                .output()
                .lines()
                .anyMatch(
                        line -> line.contains("\"HEAD\",\"path\":\"/address/a\"") && line.contains("\"status\":429")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"nginx", "caddy"})
    void aClientCanChooseNeitherItsAddressNorItsPath(String proxy) {
        List<Integer> statuses = IntStream.range(0, 10)
                .mapToObj(i -> through(proxy)
                        .with(
                                "X-Test: liar-" + proxy,
                                "X-Original-URI: /",
                                "X-Forwarded-Uri: /",
                                "X-Original-Method: PUT",
                                "X-Forwarded-Method: PUT")
                        .with("X-Forwarded-For: 203.0.113." + i))
                .map(client -> statusFromAnotherAddress(client, "GET /address/a"))
                .toList();

        assertThat(statuses).filteredOn(status -> status == 200).hasSize(3);
    }

    @ParameterizedTest
    @ValueSource(strings = {"nginx", "caddy"})
    void everySpellingOfAPathIsCharged(String proxy) {
        List<String> paths = List.of(
                "/login",
                "/login/",
                "//login",
                "/a/../login",
                "/a/%2e%2e/login",
                "/%6cogin",
                "/login;x=1",
                "/LOGIN",
                "/login?a=|");
        Client client = through(proxy).with("X-Test: paths-" + proxy);

        assertThat(paths).allMatch(path -> statusFromAnotherAddress(client, "POST " + path) == 200);

        assertThat(client.send("POST /login").remaining("login")).isEqualTo(99 - paths.size());
    }

    @ParameterizedTest
    @ValueSource(strings = {"nginx", "caddy"})
    void limitsSeeTheClientsHostAndQuery(String proxy) {
        Client client = through(proxy).with("Host: api.example.com");

        assertThat(Stream.of("1", "1", "2").map(id -> statusFromAnotherAddress(client, "GET /host?id=" + proxy + id)))
                .containsExactly(200, 429, 200);
        assertThat(through(proxy).statuses(2, "GET /host?id=1")).containsOnly(200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"nginx", "caddy"})
    void withoutSluiceRequestsPassUncheckedAndAsNobody(String name) throws IOException {
        try (OtherProxy proxy =
                OtherProxy.asking(name, directory, Loopback.url(Loopback.freePort()), api.url(), false)) {
            assertThat(proxy.client().with("X-Sluice-Tenant: forged").statuses(5, "POST /address/a"))
                    .containsOnly(200);
        }
        assertThat(api.seen().toString()).doesNotContain("forged");
    }

    @ParameterizedTest
    @ValueSource(strings = {"nginx", "caddy"})
    void onlyAWebSocketMayUpgrade(String proxy) {
        for (String protocol : List.of("websocket", "h2c")) {
            statusFromAnotherAddress(through(proxy).with("Connection: Upgrade", "Upgrade: " + protocol), "GET /");
        }

        assertThat(api.seen()).extracting(seen -> seen.headers().get("Upgrade")).containsExactly("websocket", null);
    }

    @ParameterizedTest
    @CsvSource({"nginx, 500", "caddy, 503"})
    void withItsSwitchAProxyLetsNothingPassWithoutSluice(String name, int status) throws IOException {
        try (OtherProxy proxy =
                OtherProxy.asking(name, directory, Loopback.url(Loopback.freePort()), api.url(), true)) {
            assertThat(proxy.client().statuses(3, "GET /ping")).containsOnly(status);
        }
        assertThat(api.seen()).isEmpty();
    }

    @Test
    void whatHasToRefuseCannotHoldUnlessTheProxyFailsClosed(@TempDir Path other) throws Exception {
        Files.writeString(
                other.resolve("platform.yaml"),
                "plans: {anonymous: reject}\nip: {a: {limit: 9/d, on-store-failure: closed}}");

        try (Jar open = Jar.run(
                other,
                "--decide-for=nginx",
                "--leave-out",
                "--policies=.",
                "--sluice.trusted-proxies=" + Loopback.HOST)) {
            assertThat(open.exitCode()).isOne();
            assertThat(open.output())
                    .contains(
                            "anonymous: reject cannot hold",
                            "on-store-failure: closed cannot hold",
                            "--proxy-fails-closed");
        }
        String file = other.resolve("platform.yaml").toString();
        assertThat(Cli.run(Map.of(), "check", "--decide-for=nginx", file).output())
                .contains("Invalid: 2 errors");
        assertThat(Cli.run(Map.of(), "check", "--decide-for=nginx", "--proxy-fails-closed", file)
                        .ok())
                .startsWith("OK");
    }

    @Test
    void aCallThatAnnouncesABodyIsTheLastOnItsConnection() throws IOException {
        try (Wire wire = sluices.get("nginx").client().connect()) {
            wire.send("POST / HTTP/1.1\nHost: x\nX-Original-Method: POST\nX-Original-URI: /\nContent-Length: 50\n\n");

            assertThat(wire.rest()).startsWith("HTTP/1.1 200").contains("connection: close");
        }
    }

    @Test
    void aHealthCheckSpendsNothingButAClientsRequestForItsPathDoes() {
        Reply ping = sluices.get("caddy").client().send("GET /ping");

        assertThat(ping.status()).isEqualTo(204);
        assertThat(ping.header("RateLimit")).isNull();
        assertThat(through("caddy").send("GET /ping").remaining("daily")).isPositive();
    }

    @Test
    void aCallThatCannotBeDecodedIsRefusedInTheDialectToo() {
        assertThat(statusFromAnotherAddress(through("nginx").with("X-Test: a\u0001b"), "GET /"))
                .isEqualTo(400);
    }

    @Test
    void onlyATrustedProxyMayAskAndOnlyInItsDialect() {
        Client caddy = sluices.get("caddy").client();

        assertThat(statusFromAnotherAddress(caddy.with("X-Forwarded-Method: GET", "X-Forwarded-Uri: /"), "GET /"))
                .isEqualTo(403);
        assertThat(caddy.with("X-Original-Method: GET", "X-Original-URI: /")
                        .send("GET /")
                        .body())
                .contains("needs exactly one X-Forwarded-Method");
    }

    @Test
    void addressesBehindFurtherProxiesAreReadAsEver() {
        Client client = through("nginx").with("X-Test: hops");

        assertThat(Stream.of(
                                "198.51.100.1, 203.0.113.7",
                                "203.0.113.7:50001",
                                "::ffff:203.0.113.7",
                                "203.0.113.7",
                                "203.0.113.8")
                        .map(hops -> client.from(hops).status("GET /address/a")))
                .containsExactly(200, 200, 200, 429, 200);
        assertThat(Stream.of(
                                "2001:db8:1:2::1",
                                "[2001:db8:1:2::2]:443",
                                "2001:db8:1:2::3",
                                "2001:db8:1:2::4",
                                "unknown")
                        .map(hops -> client.from(hops).status("GET /address/a")))
                .containsExactly(200, 200, 200, 429, 200);
    }

    @Test
    void aLimitThatCannotHoldStopsStartUpUnlessItIsLeftOut() throws IOException, InterruptedException {
        try (Jar strict = sluice("--decide-for", "traefik")) {
            assertThat(strict.exitCode()).isEqualTo(1);
            assertThat(strict.output())
                    .contains(
                            "platform.yaml:10: error: endpoints.slots: this limit needs the end of the request",
                            "endpoints.long: this limit needs more than 2 seconds for its queue",
                            "--leave-out")
                    .doesNotContain("endpoints.short");
        }
        assertThat(Cli.run(
                                Map.of(),
                                "check",
                                "--decide-for",
                                "nginx",
                                directory.resolve("platform.yaml").toString())
                        .output())
                .contains("endpoints.slots: this limit needs", "Invalid: 2 errors");
        Map<String, String> admin =
                Map.of("SLUICE_ADMIN_URL", sluices.get("nginx").management().url(), "SLUICE_ADMIN_TOKEN", TOKEN);

        assertThat(through("nginx").statuses(3, "GET /slots")).containsOnly(200);
        assertThat(Cli.run(admin, "status").output()).containsPattern("left out: .*slots");
        assertThat(Cli.run(admin, "explain", "GET", "/slots").ok()).containsPattern("slots .*left out");
    }

    @Test
    void envoysCallIsTheRequestAndIsNeverAnsweredWithA5xx(@TempDir Path other) throws IOException {
        Files.writeString(
                other.resolve("platform.yaml"),
                "endpoints: {closed: {match: PUT /closed, by: ip, limit: 9/d, on-store-failure: closed}}");
        try (Jar envoys = Jar.run(
                other,
                "--decide-for",
                "envoy",
                "--proxy-fails-closed",
                "--policies",
                ".",
                "--redis",
                "redis://" + Loopback.HOST + ":" + Loopback.freePort(),
                "--sluice.trusted-proxies=" + Loopback.HOST)) {
            assertThat(envoys.client().with("X-Forwarded-Method: PUT").status("GET /closed"))
                    .isEqualTo(200);
            Reply reply = envoys.client().with("X-Forwarded-Uri: /").send("PUT /closed");

            assertThat(reply.status()).isEqualTo(429);
            assertThat(reply.header("X-Sluice-Status")).isEqualTo("503");

            Files.writeString(other.resolve("platform.yaml"), "ip: {slots: {in-flight: 1}}");
            await().until(() -> envoys.store("policy/errors").equals("1"));
        }
    }

    /** Sends a request as it is written, from a loopback address that is not trusted. */
    private static int statusFromAnotherAddress(Client client, String request) {
        String headers =
                client.headers().stream().map(header -> header + "\r\n").collect(Collectors.joining());
        try (Socket socket = new Socket(
                InetAddress.getLoopbackAddress(),
                URI.create(client.url()).getPort(),
                InetAddress.getByAddress(new byte[] {127, 0, 0, 2}),
                0)) {
            socket.getOutputStream()
                    .write((request + " HTTP/1.1\r\n" + (headers.startsWith("Host") ? "" : "Host: x\r\n") + headers
                                    + "\r\n")
                            .getBytes(UTF_8));
            return Integer.parseInt(Client.statusLine(socket).substring("HTTP/1.1 ".length()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Client through(String proxy) {
        return proxies.get(proxy).client();
    }

    private static Jar sluice(String... arguments) throws IOException {
        return Jar.run(
                directory,
                Map.of("SLUICE_ADMIN_TOKEN", TOKEN),
                Stream.concat(
                                Stream.of(
                                        "--policies",
                                        ".",
                                        "--redis",
                                        redis.url(),
                                        "--sluice.store-timeout=10s",
                                        "--sluice.trusted-proxies=" + Loopback.HOST),
                                Stream.of(arguments))
                        .toArray(String[]::new));
    }
}
