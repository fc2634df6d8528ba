package dev.sluice.app;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.policy.Digests;
import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.Processes;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** One gateway with every kind of reporting turned on. */
class MonitoringIT {
    private static final Path MONITORING = Path.of("../k8s/monitoring");
    private static final Map<String, String> exported = new ConcurrentHashMap<>();

    @TempDir
    static Path directory;

    @AutoClose
    static final RedisServer redis = RedisServer.started();

    @AutoClose
    static final Upstream upstream = new Upstream();

    @AutoClose
    static final Upstream collector = new Upstream();

    @AutoClose
    static Jar jar;

    @BeforeAll
    static void startAndCall() throws IOException {
        collector.answer((request, response) -> request.receive()
                .aggregate()
                .asString(ISO_8859_1)
                .doOnNext(body -> exported.merge(request.uri(), body, String::concat))
                .then(response.send()));
        Files.writeString(directory.resolve("platform.yaml"), """
                plans: {anonymous: {daily: 1000000/d}, pro: {scarce: 2/d, trial: {limit: 1/d, mode: shadow}}}
                endpoints: {each: {match: "/each/{id}", by: "path:id", limit: 1/d}}
                """);
        Files.writeString(
                directory.resolve("acme.yaml"),
                "{tenant: acme, plan: pro, keys: [{id: ci, sha256: " + Digests.ofKey("hush-key") + "}]}");
        String dead = "--spring.cloud.gateway.server.webflux.routes[0].";
        jar = Jar.run(
                directory,
                Map.of("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url()),
                "--upstream",
                upstream.url(),
                "--shed",
                "--policies",
                ".",
                "--redis",
                redis.url(),
                dead + "id=dead",
                dead + "uri=" + Loopback.url(Loopback.freePort()),
                dead + "predicates[0]=Path=/dead",
                "--sluice.events.url=" + collector.url() + "/events",
                "--sluice.events.secret=whsec_" + "a".repeat(32),
                "--sluice.access-log.enabled=true",
                "--sluice.access-log.file=access.log",
                "--management.otlp.metrics.export.step=1s",
                "--management.opentelemetry.tracing.export.schedule-delay=200ms",
                "--management.tracing.sampling.probability=1");
        assertThat(jar.client().status("GET /dead?token=hush-query")).isEqualTo(502);
        assertThat(jar.client()
                        .with("X-API-Key: hush-key", "Cookie: a=hush-cookie")
                        .statuses(3, "GET /a%22b;jsessionid=hidden?token=hush-query"))
                .containsExactly(200, 200, 429);
    }

    @Test
    void theAlertsPassTheirTests() throws IOException {
        assertThat(Processes.outputOf("promtool", "test", "rules", MONITORING + "/alerts-test.yaml"))
                .contains("SUCCESS");
    }

    @Test
    void everyMetricAndLabelOfTheAlertsAndTheDashboardIsScraped() throws IOException {
        List<String> queries = new ArrayList<>(JsonMapper.shared()
                .readTree(MONITORING.resolve("dashboard.json"))
                .findValuesAsString("expr"));
        String rules = IntStream.range(0, queries.size())
                .mapToObj(i -> "  - {record: q%d, expr: '%s'}\n"
                        .formatted(i, queries.get(i).replace("$__rate_interval", "1m")))
                .collect(joining("", "groups:\n- name: dashboard\n  rules:\n", ""));
        assertThat(Processes.outputOf(
                        "promtool",
                        "check",
                        "rules",
                        Files.writeString(directory.resolve("rules"), rules).toString()))
                .contains("SUCCESS");
        queries.add(Files.readString(MONITORING.resolve("alerts.yaml")));
        String all = String.join("\n", queries);
        String scrape = scrape();

        assertThat(matches("\\b((?:sluice|jvm|process)_\\w+)", all))
                .hasSizeGreaterThan(10)
                .allSatisfy(metric -> assertThat(scrape).containsPattern("(?m)^" + metric + "[{ ]"));
        assertThat(matches("by \\(([^)]*)\\)", all).stream().flatMap(labels -> Stream.of(labels.split(", "))))
                .filteredOn(label -> !Set.of("namespace", "job", "instance").contains(label))
                .allSatisfy(label -> assertThat(scrape).containsPattern("(?m)^sluice_\\w+.*[{,]" + label + "=\""));
    }

    @Test
    void aRefusalIsCountedByItsLimitAndIsNoServerError() {
        assertThat(scrape())
                .contains(
                        "sluice_decisions_total{limit=\"scarce\",outcome=\"refused\",plan=\"pro\",route=\"upstream\"} 1")
                .contains("sluice_shadow_refusals_total{limit=\"trial\",plan=\"pro\",route=\"upstream\"} 2")
                .containsPattern("outcome=\"CLIENT_ERROR\",status=\"429\"");
    }

    @Test
    void clientsCannotAddSeries() {
        IntFunction<CompletableFuture<Client.Reply>> distinct =
                i -> jar.client().with("X-API-Key: k" + i).sendAsync("M" + i + " /each/" + i);
        Client.flood(10, 1, distinct);
        Set<String> before = matches("(?m)^((?:sluice|http|spring)_\\w+(?:\\{.*})?) ", scrape());

        assertThat(Client.flood(1000, 16, i -> distinct.apply(10 + i))).containsOnlyKeys(200);

        assertThat(matches("(?m)^((?:sluice|http|spring)_\\w+(?:\\{.*})?) ", scrape()))
                .filteredOn(series -> !before.contains(series) && !series.contains("/actuator/"))
                .isEmpty();
    }

    @Test
    void metricsAndTracesGoOutOverOtlpWithoutSecrets() {
        await().ignoreExceptions().untilAsserted(() -> {
            assertThat(exported.get("/v1/metrics")).contains("sluice.decisions");
            assertThat(exported.get("/v1/traces"))
                    .containsPattern("(?s)sluice\\.outcome.{4}refused")
                    .containsPattern("(?s)sluice\\.limit.{4}scarce")
                    .contains("ConnectException");
        });
        assertThat(exported.get("/v1/traces")).doesNotContain("hush", "hidden");
        assertThat(upstream.seen().get(0).headers().get("traceparent")).isNotNull();
    }

    @Test
    void anUpstreamIsToldOfTheClientsTraceOnceUnderASpanOfItsOwn() {
        String trace = "0af7651916cd43dd8448eb211c80319c";
        String span = "b7ad6b7169203331";

        jar.client().with("traceparent: 00-" + trace + "-" + span + "-01").send("GET /traced");

        assertThat(upstream.seen().stream()
                        .flatMap(seen -> seen.headers().getAll("traceparent").stream())
                        .filter(parent -> parent.contains(trace)))
                .singleElement()
                .asString()
                .doesNotContain(span)
                .endsWith("-01");
    }

    @Test
    void theAccessLogHasEachRequestAndNoSecret() throws IOException {
        Path log = directory.resolve("access.log");
        await().until(() -> Files.readAllLines(log).size() >= 4);
        List<JsonNode> lines = Files.readAllLines(log).stream()
                .limit(4)
                .map(JsonMapper.shared()::readTree)
                .toList();

        assertThat(lines).map(line -> line.get("status").asInt()).containsExactly(502, 200, 200, 429);
        assertThat(Instant.parse(lines.get(3).get("time").asString()))
                .isAfter(Instant.parse(lines.get(1).get("time").asString()));
        assertThat(lines.get(3).get("duration_ms").asDouble()).isPositive();
        assertThat(lines.get(3).toString()).contains("""
                        "route":"upstream","method":"GET","path":"/a%22b;","address":"127.0.0.1","tenant":"acme","key":"ci",\
                        "plan":"pro","outcome":"refused","limit":"scarce","status":429""");
        assertThat(Files.readString(log) + jar.output()).doesNotContain("hush", "hidden", "actuator");
    }

    private static String scrape() {
        return jar.management().send("GET /actuator/prometheus").body();
    }

    private static Set<String> matches(String pattern, String text) {
        return Pattern.compile(pattern)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .collect(Collectors.toSet());
    }
}
