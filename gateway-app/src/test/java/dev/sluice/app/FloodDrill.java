package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import dev.sluice.testing.WebSocketCases;
import dev.sluice.testing.Wire;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServerRequest;
import reactor.netty.http.server.HttpServerResponse;

/** What docs/edge.md reports: the built jar with default settings and a 256 MB heap, flooded, beside a bystander. */
class FloodDrill {

    private static final String FORM = "application/x-www-form-urlencoded";
    private static final String HANG = "GET /hang HTTP/1.1\nHost: x\n\n";
    private static final String HALF_A_BODY = "POST /hang HTTP/1.1\nHost: x\nContent-Length: 9\n\nhalf";
    private static final String DOWNLOAD = "GET /endless HTTP/1.1\nHost: x\n\n";

    /** All downloads share it, so that the upstream is never what keeps the bystander waiting. */
    private static final ByteBuf BLOCK =
            Unpooled.unreleasableBuffer(Unpooled.directBuffer().writeZero(32 * 1024));

    @TempDir
    Path directory;

    @AutoClose
    final Upstream upstream = new Upstream();

    @AutoClose
    final RedisServer redis = RedisServer.started();

    @AutoClose
    Jar gateway;

    @AutoClose
    Flood flood;

    private final List<String> failures = new CopyOnWriteArrayList<>();
    private LongSummaryStatistics millis = new LongSummaryStatistics();
    private volatile boolean over;
    private CompletableFuture<Void> bystander;

    @BeforeEach
    void start() throws IOException {
        Path policies = Files.createDirectory(directory.resolve("policies"));
        Files.writeString(policies.resolve("platform.yaml"), """
                ip: {edge: 1000000000/d, logins: {match: POST /login, limit: 1/d, exempt: 127.0.0.1}}
                plans: {anonymous: unlimited, pro: unlimited}
                endpoints:
                  account: {match: POST /login, by: "body:username", limit: 1000000000/d}
                  slots: {match: /hang, in-flight: 10000}
                """);
        for (String tenant : List.of("flooder", "bystander")) {
            Files.writeString(policies.resolve(tenant + ".yaml"), MountedVolume.tenant(tenant, "pro", tenant + "-key"));
        }
        Files.writeString(directory.resolve("application.yml"), """
                spring.cloud.gateway.server.webflux.routes:
                  - {id: api, uri: "%s", predicates: [Path=/**], filters: [IpRateLimit, KeyRateLimit, EndpointRateLimit, Idempotency]}
                """.formatted(upstream.url()));
        upstream.answer(FloodDrill::answer);
        gateway = Jar.run(directory, "--policies", "policies", "--redis", redis.url());
        flood = new Flood(gateway.client());
        oneRound(gateway.client());
        millis = new LongSummaryStatistics();
        bystander = CompletableFuture.runAsync(this::standBy, work -> new Thread(work).start());
    }

    @Test
    void unfinishedLoginsFromAnAddressThatIsRefused() throws Exception {
        String login = "POST /login HTTP/1.1\nHost: x\nContent-Type: " + FORM + "\nContent-Length: ";
        flood.open(1, i -> login + "10\n\nusername=a").get(0).message();
        assertThat(flood.open(1, i -> login + "10\n\nusername=a").get(0).message())
                .startsWith("HTTP/1.1 429");

        flood.open(8000, i -> login + "65000\n\nusername=" + "a".repeat(64_000 - 9));

        report("8,000 unfinished logins");
    }

    @Test
    void keyedUploadsToASlowUpstream() throws Exception {
        flood.open(1000, FloodDrill::keyedUpload);

        report("1,000 keyed uploads");
    }

    @ParameterizedTest
    @ValueSource(ints = {400, 4000})
    void downloadsThatAreNeverRead(int count) throws Exception {
        flood.open(count, i -> DOWNLOAD);

        report(count + " downloads");
    }

    @Test
    void hugeHeadersThatNeverEnd() throws Exception {
        String tinyLines = "GET / HTTP/1.1\n" + "a:\n".repeat(15_000);
        String oneLine = "GET / HTTP/1.1\nCookie: " + "c".repeat(60_000);

        flood.open(4000, i -> i % 2 == 0 ? tinyLines : oneLine);

        report("4,000 huge halves of a header");
    }

    @Test
    @Timeout(value = 7, unit = TimeUnit.MINUTES)
    void stalledPeersAreAllLetGoInTheirTime() throws Exception {
        long start = System.nanoTime();
        Map<String, List<Wire>> stalled = new LinkedHashMap<>();
        stalled.put("silent", flood.open(2000, i -> ""));
        stalled.put("half a header", flood.open(2000, i -> "GET / HTTP/1.1\nHo"));
        stalled.put("half a body", flood.open(1000, i -> HALF_A_BODY));
        stalled.put("an upstream that hangs", flood.open(1000, i -> HANG));

        List<Long> ends = List.of(
                secondsUntil("connections", 2000, start),
                secondsUntil("requests", 1000, start),
                secondsUntil("requests", 0, start));

        assertThat(stalled.get("silent").get(0).rest()).isEmpty();
        assertThat(stalled.get("half a header").get(0).head()).startsWith("HTTP/1.1 408");
        assertThat(stalled.get("half a body").get(0).head()).startsWith("HTTP/1.1 408");
        assertThat(stalled.get("an upstream that hangs").get(0).head()).startsWith("HTTP/1.1 504");
        report("6,000 stalled peers, gone after " + ends + " s");
    }

    @Test
    void moreThanTheCapsAllow() throws Exception {
        flood.open(7000, i -> "GET /hang HTTP/1.1\nHost: x\nCookie: " + "c".repeat(3000) + "\n\n");
        flood.open(7000, i -> "GET / HTTP/1.1\n" + "a:\n".repeat(25));
        flood.open(200, FloodDrill::keyedUpload);

        assertThat(gateway.metric("sluice.edge.requests"))
                .isLessThanOrEqualTo(gateway.metric("sluice.edge.requests.max") * 9 / 8 + 1);
        report("7,000 hanging requests, 7,000 more connections and 200 keyed uploads");
    }

    @Test
    void cutOffRequestsAndResets() throws Exception {
        for (int i = 0; i < 3000; i++) {
            for (Wire wire : flood.open(2, which -> which == 0 ? HALF_A_BODY : "nonsense\n\n")) {
                wire.reset();
            }
            try (Wire wire =
                    flood.open(1, unused -> "POST /reset HTTP/1.1\nHost: x\n\n").get(0)) {
                assertThat(wire.head()).startsWith("HTTP/1.1 502");
            }
        }

        report("3,000 each of cut-off requests, nonsense and upstream resets");
    }

    @Test
    void anOfficeWithThousandsOfHonestConnections() throws Exception {
        List<Wire> sockets = flood.open(4000, i -> WebSocketCases.HANDSHAKE);
        List<Wire> idle = flood.open(6000, i -> "");
        for (Wire wire : idle) {
            assertThat(wire.send("GET / HTTP/1.1\nHost: x\n\n").message()).endsWith("ok");
        }

        Thread.sleep(65_000);

        for (Wire socket : sockets) {
            assertThat(socket.head()).startsWith("HTTP/1.1 101");
            assertThat(socket.sendBytes(HexFormat.of().parseHex("898000000000")).bytes(2))
                    .as("a pong")
                    .asHexString()
                    .isEqualTo("8A00");
        }
        for (Wire wire : idle) {
            assertThat(wire.send("GET / HTTP/1.1\nHost: x\n\n").message()).endsWith("ok");
        }
        report("4,000 quiet WebSockets and 6,000 idle connections, all kept");
    }

    private static String keyedUpload(int key) {
        return "POST /slow HTTP/1.1\nHost: x\nX-API-Key: flooder-key\nIdempotency-Key: " + key
                + "\nContent-Length: 1000000\n\n" + "x".repeat(1_000_000);
    }

    /** Until only so many are open, beside the bystander's few. */
    private long secondsUntil(String what, int open, long start) {
        await().atMost(Duration.ofSeconds(330))
                .pollInterval(Duration.ofSeconds(1))
                .until(() -> gateway.metric("sluice.edge." + what) <= open + 5);
        return TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start);
    }

    private static Publisher<Void> answer(HttpServerRequest request, HttpServerResponse response) {
        return switch (request.uri()) {
            case "/hang", "/slow" -> request.receive().then(Mono.never());
            case "/endless" ->
                response.withConnection(connection ->
                                connection.channel().config().setOption(ChannelOption.SO_SNDBUF, BLOCK.readableBytes()))
                        .send(Mono.fromSupplier(BLOCK::duplicate).repeat());
            case "/large" -> response.send(Mono.fromSupplier(BLOCK::duplicate).repeat(31));
            case "/socket/ws" ->
                response.sendWebsocket((in, out) -> in.receive().then());
            case "/reset" ->
                response.withConnection(
                                connection -> connection.channel().config().setOption(ChannelOption.SO_LINGER, 0))
                        .withConnection(Connection::dispose)
                        .neverComplete();
            default ->
                request.receive().then(response.sendString(Mono.just("ok")).then());
        };
    }

    private void standBy() {
        Client client = gateway.client();
        while (!over) {
            oneRound(client);
        }
    }

    /** Each kind of request that a flood could crowd out, and one on a new connection. */
    private void oneRound(Client client) {
        String form = "username=ana&x=" + "x".repeat(30_000);
        time(() -> client.post("/login", FORM, form).status());
        time(() -> client.with("X-API-Key: bystander-key", "Idempotency-Key: " + millis.getCount() % 4000)
                .post("/pay", FORM, form)
                .status());
        time(() -> client.status("GET /large"));
        time(() -> {
            try (Wire wire = client.connect()) {
                return Integer.valueOf(
                        wire.send("GET / HTTP/1.1\nHost: x\n\n").message().substring(9, 12));
            }
        });
    }

    private void time(Callable<Integer> request) {
        long start = System.nanoTime();
        try {
            int status = request.call();
            millis.accept(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start));
            if (status != 200) {
                failures.add("status " + status);
            }
            Thread.sleep(20);
        } catch (Exception e) {
            failures.add(e.toString());
        }
    }

    private void report(String what) throws Exception {
        Thread.sleep(3000);
        long buffered = gateway.metric("sluice.buffered") >> 20;
        long heap = gateway.liveHeapMegabytes();
        Thread.sleep(10_000);
        over = true;
        bystander.join();
        List<String> warnings = gateway.output()
                .lines()
                .filter(line -> !line.contains(" INFO "))
                .toList();
        System.out.printf(
                "%s: %d of the bystander's %d requests failed, slowest %d ms; %d MB buffered, %d MB of live heap; %d log lines%n",
                what, failures.size(), millis.getCount(), millis.getMax(), buffered, heap, warnings.size());

        assertThat(failures).as(gateway.output()).isEmpty();
        assertThat(warnings)
                .as(gateway.output())
                .hasSizeLessThan(30)
                .noneMatch(line -> line.contains("ERROR") || line.startsWith("\tat "));
        flood.close();
        await().atMost(Duration.ofSeconds(30)).until(() -> gateway.metric("sluice.edge.requests") == 0);
    }
}
