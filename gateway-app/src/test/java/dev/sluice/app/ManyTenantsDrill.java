package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;
import reactor.netty.resources.ConnectionProvider;
import tools.jackson.databind.json.JsonMapper;

/** The bills of 200,000 tenants from a key service, in a gateway of 256 MB. {@code bin/drills} runs it. */
class ManyTenantsDrill {
    private static final int TENANTS = Integer.getInteger("tenants", 200_000);
    private static final int IN_AN_OUTAGE = 36_000;

    @TempDir
    Path directory;

    @AutoClose
    final RedisServer redis = RedisServer.started();

    private final Set<String> reported = ConcurrentHashMap.newKeySet();
    private final Set<String> closed = ConcurrentHashMap.newKeySet();
    private final YearMonth month = YearMonth.now(ZoneOffset.UTC);

    /** It is the key service, the webhook and the upstream. A key is its tenant's name. */
    @AutoClose("disposeNow")
    final DisposableServer service = HttpServer.create()
            .host(Loopback.HOST)
            .handle((request, response) ->
                    response.sendString(request.receive().aggregate().asString().map(body -> {
                        if (request.uri().equals("/introspect")) {
                            return "{\"active\":true,\"tenant\":\"" + body.substring("token=".length())
                                    + "\",\"plan\":\"pro\",\"client_id\":\"key\"}";
                        }
                        JsonMapper.shared()
                                .readTree(body)
                                .at("/data/usage")
                                .forEach(row -> (row.has("closed") ? closed : reported)
                                        .add(row.get("tenant").asString() + " "
                                                + row.get("period").asString()));
                        return "";
                    })))
            .bindNow();

    @Test
    @Timeout(value = 40, unit = TimeUnit.MINUTES)
    void aMonthIsExportedReportedAndClosed() throws Exception {
        try (Jar gateway = gateway()) {
            timed("a request of each tenant", () -> callEach(gateway, TENANTS));
            long forOneMonth = redis.statistic("used_memory");
            CompletableFuture<?> exported = CompletableFuture.runAsync(() -> timed(
                    "the export, beside traffic",
                    () -> assertThat(export(gateway, month)).hasSize(TENANTS).doesNotHaveDuplicates()));
            LongSummaryStatistics millis = new LongSummaryStatistics();
            Client client = gateway.client().with("X-API-Key: t0");
            while (!exported.isDone()) {
                long start = System.nanoTime();
                assertThat(client.status("GET /")).isEqualTo(200);
                millis.accept((System.nanoTime() - start) / 1_000_000);
                Thread.sleep(5);
            }
            exported.join();
            timed(
                    "the console's usage view",
                    () -> assertThat(usageSummary(gateway)).contains("\"tenants\":" + TENANTS + ","));
            Path file = Files.write(
                    directory.resolve("last-month.csv"),
                    Stream.concat(
                                    Stream.of("tenant,plan,limit,key,period,used,capacity"),
                                    IntStream.range(0, TENANTS)
                                            .mapToObj(i -> "t" + i + ",pro,calls,," + month.minusMonths(1) + ",8,5"))
                            .toList());
            timed(
                    "restoring last month",
                    () -> sluice(gateway, "restore", file.toString()).ok());
            System.out.printf(
                    "DRILL requests beside the export, in ms: %s; live heap %d MB; %d bytes of Redis for a tenant%n",
                    millis, gateway.liveHeapMegabytes(), forOneMonth / TENANTS);
            assertThat(gateway.fallbackDecisions()).isZero();
        }
        try (Jar gateway = gateway(
                "--sluice.events.usage-every=1d",
                "--sluice.events.url=" + Loopback.url(service.port()) + "/events",
                "--sluice.events.secret=whsec_" + "a".repeat(32))) {
            timed("the feed", () -> await().atMost(Duration.ofMinutes(10)).until(() -> reported.size() == 2 * TENANTS));
            timed(
                    "closing, with its events",
                    () -> await().atMost(Duration.ofMinutes(20)).until(() -> closed.size() == TENANTS));
            timed(
                    "the export of the closed period",
                    () -> assertThat(export(gateway, month.minusMonths(1)))
                            .hasSize(TENANTS)
                            .allMatch(row -> row.contains(",8,5,")));
            System.out.printf(
                    "DRILL live heap %d MB; %d bytes for a closed period; %d connections to Redis%n",
                    gateway.liveHeapMegabytes(),
                    redis.commands().memoryUsage("sluice:1:closed:" + month.minusMonths(1)) / TENANTS,
                    redis.statistic("total_connections_received"));
            assertThat(gateway.output()).doesNotContain("ERROR");
        }
    }

    @Test
    @Timeout(value = 10, unit = TimeUnit.MINUTES)
    void everyTenantThatFirstCallsInAnOutageIsOnTheBill() throws IOException {
        try (Jar gateway = gateway()) {
            gateway.client();
            redis.stop();
            callEach(gateway, IN_AN_OUTAGE);
            System.out.printf(
                    "DRILL live heap with %d tenants in an outage: %d MB%n", IN_AN_OUTAGE, gateway.liveHeapMegabytes());

            redis.start();

            await().atMost(Duration.ofMinutes(2))
                    .ignoreExceptions()
                    .untilAsserted(() -> assertThat(gateway.management()
                                    .with("Authorization: Bearer t")
                                    .send("GET /actuator/sluice/usage.csv")
                                    .body()
                                    .lines()
                                    .filter(row -> row.contains(",1,5,"))
                                    .count())
                            .isEqualTo(IN_AN_OUTAGE));
        }
    }

    private static void callEach(Jar gateway, int tenants) {
        HttpClient client = HttpClient.create(ConnectionProvider.create("drill", 32))
                .baseUrl(gateway.client().url());
        assertThat(Flux.range(0, tenants)
                        .flatMap(
                                i -> client.headers(headers -> headers.set("X-API-Key", "t" + i))
                                        .get()
                                        .uri("/")
                                        .responseSingle((response, body) -> body.then(
                                                Mono.just(response.status().code()))),
                                32)
                        .distinct()
                        .collectList()
                        .block())
                .containsExactly(200);
    }

    private static List<String> export(Jar gateway, YearMonth period) {
        return sluice(gateway, "usage", "--csv", "--period", period.toString())
                .ok()
                .lines()
                .skip(1)
                .toList();
    }

    /** Unlike the tests' own client, this waits for as long as the answer takes. */
    private static String usageSummary(Jar gateway) {
        return HttpClient.create()
                .headers(headers -> headers.set("Authorization", "Bearer t"))
                .get()
                .uri(gateway.management().url() + "/actuator/sluice/usage-summary")
                .responseSingle((response, body) -> body.asString())
                .block();
    }

    private static void timed(String what, Runnable work) {
        long start = System.nanoTime();
        work.run();
        System.out.printf("DRILL %s: %d s%n", what, TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start));
    }

    private static Cli sluice(Jar gateway, String... arguments) {
        return Cli.run(Map.of("SLUICE_ADMIN_URL", gateway.management().url(), "SLUICE_ADMIN_TOKEN", "t"), arguments);
    }

    private Jar gateway(String... more) throws IOException {
        Files.writeString(
                directory.resolve("platform.yaml"),
                "plans: {anonymous: reject, pro: {calls: {by: tenant, limit: 5/month, mode: soft}}}");
        String url = Loopback.url(service.port());
        return Jar.run(
                directory,
                Map.of("JAVA_TOOL_OPTIONS", "-Xmx256m"),
                Stream.concat(
                                Stream.of(
                                        "--upstream=" + url,
                                        "--policies=.",
                                        "--redis=" + redis.url(),
                                        "--sluice.admin.token=t",
                                        "--logging.level.dev.sluice.events=warn",
                                        "--spring.security.oauth2.resourceserver.opaquetoken.introspection-uri=" + url
                                                + "/introspect"),
                                Stream.of(more))
                        .toArray(String[]::new));
    }
}
