package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Mono;

/** Two replicas of the built jar bill through a wiped Redis, a webhook that is down, and their own deaths. */
class BillingIT {
    private static final List<String> BUSY = List.of("busy-1", "busy-2", "busy-3");

    @TempDir
    Path directory;

    @AutoClose
    final RedisServer redis = RedisServer.started();

    @AutoClose
    final Upstream upstream = new Upstream();

    @AutoClose
    final Upstream webhook = new Upstream();

    private final Queue<String> events = new ConcurrentLinkedQueue<>();
    private final Map<String, Long> served = new ConcurrentHashMap<>();
    private volatile boolean isWebhookUp = true;

    @Test
    void theBillOutlivesRedisAndTheReplicas() throws Exception {
        setUp();
        try (Jar gone = gateway();
                Jar first = gateway()) {
            // Only the replica that is gone has read the idle tenant's counter.
            call(gone, "idle", 7);
            await().until(() -> events.stream()
                    .anyMatch(event -> event.contains("\"tenant\":\"idle\"") && event.contains("\"used\":7")));
            Files.writeString(
                    directory.resolve("export.csv"),
                    sluice(first, "usage", "--csv").ok());
            isWebhookUp = false;
            call(gone, "warned", 9);
            await().until(() -> gone.output().contains("quota.warning"));
            CompletableFuture<?> unanswered = gone.client()
                    .with("X-API-Key: warned", "Content-Type: application/json")
                    .sendAsync(
                            "POST /v1/chat/completions",
                            HttpRequest.BodyPublishers.ofString("{\"model\":\"m\",\"max_tokens\":5000}"));
            await().until(() ->
                    upstream.seen().stream().anyMatch(seen -> seen.uri().startsWith("/v1")));
            gone.signal("KILL");
            assertThat(unanswered).failsWithin(Duration.ofMinutes(1));
            isWebhookUp = true;
            assertThat(billed(first, "tokens")).containsEntry("warned", 0L);
            await().atMost(Duration.ofMinutes(1))
                    .until(() -> Stream.of("quota.warning", "usage.reported")
                            .allMatch(type -> events.stream()
                                    .anyMatch(event -> event.contains(type)
                                            && event.contains("\"warned\"")
                                            && event.contains("\"used\":9"))));

            try (Jar second = gateway()) {
                wipeUnderLoad(first, second);
            }
        }

        try (Jar restarted = gateway()) {
            assertThat(sluice(restarted, "status"))
                    .returns(1, Cli::exitCode)
                    .extracting(Cli::output)
                    .asString()
                    .contains("lost data between");
            assertThat(billed(restarted, "calls")).containsEntry("idle", 0L);
            call(restarted, "idle", 2);
            Path feed = Files.write(directory.resolve("feed.json"), events);
            Path bad = Files.writeString(
                    directory.resolve("bad.csv"),
                    Files.readString(directory.resolve("export.csv")) + "idle,pro,cals,,2027-01,1,1,requests,,0\r\n");
            assertThat(sluice(restarted, "restore", bad.toString()).output())
                    .contains("bad.csv:" + Files.readAllLines(bad).size() + ": ", "Nothing was restored");
            assertThat(billed(restarted, "calls")).containsEntry("idle", 2L);

            Path copy =
                    Files.writeString(directory.resolve("copy.csv"), Files.readString(directory.resolve("export.csv")));
            for (Path file : List.of(feed, copy, feed, directory.resolve("export.csv"))) {
                sluice(restarted, "restore", file.toString()).ok();
                assertThat(billed(restarted, "calls")).isEqualTo(served);
            }

            Files.writeString(copy, Files.readString(copy).replace(",7,10,", ",70,10,"));
            assertThat(sluice(restarted, "restore", copy.toString()).output())
                    .contains("--as-of", "Nothing was restored");
            assertThat(sluice(restarted, "status").output()).doesNotContain("lost data between");
            assertThat(sluice(restarted, "usage", "--daily", "--json", "--tenant", "idle")
                            .json())
                    .map(day -> day.get("used").asLong())
                    .containsExactly(9L);
        }
    }

    private void wipeUnderLoad(Jar first, Jar second) {
        List<Client> clients = List.of(first.client(), second.client());
        assertThat(Client.flood(1200, 16, i -> {
                    if (i == 600) {
                        redis.commands().flushall();
                    }
                    return clients.get(i % 2)
                            .with("X-API-Key: " + BUSY.get(i % BUSY.size()))
                            .sendAsync("GET /");
                }))
                .containsOnlyKeys(200);

        await().untilAsserted(() -> assertThat(billed(second, "calls"))
                .containsAllEntriesOf(BUSY.stream().collect(Collectors.toMap(name -> name, served::get))));
        Cli export = sluice(first, "usage", "--csv");
        assertThat(export.exitCode()).isOne();
        assertThat(export.output()).contains(",data_lost\r\n", "lost data between");
        assertThat(first.metric("sluice.store.data.lost")).isOne();
        assertThat(second.management()
                        .with("Authorization: Bearer t")
                        .send("GET /actuator/sluice/usage-summary")
                        .body())
                .contains("lost data between");
    }

    private void setUp() throws IOException {
        Path policies = Files.createDirectory(directory.resolve("policies"));
        Files.writeString(policies.resolve("platform.yaml"), """
                plans:
                  anonymous: reject
                  pro:
                    calls: {match: /, limit: 10/month, by: tenant, mode: soft, warn-at: 90%}
                    tokens: {match: /v1/**, limit: 100_000/month, by: tenant, cost: tokens}
                """);
        for (String name :
                Stream.concat(BUSY.stream(), Stream.of("idle", "warned")).toList()) {
            Files.writeString(policies.resolve(name + ".yaml"), MountedVolume.tenant(name, "pro", name));
        }
        upstream.answer((request, response) -> request.uri().startsWith("/v1")
                ? Mono.never()
                : Mono.fromRunnable(() -> served.merge(request.requestHeaders().get("X-API-Key"), 1L, Long::sum)));
        webhook.answer((request, response) -> request.receive()
                .aggregate()
                .asString()
                .flatMap(body -> response.status(isWebhookUp && events.add(body) ? 200 : 503)
                        .send()));
    }

    private static void call(Jar gateway, String tenant, int times) {
        assertThat(gateway.client().with("X-API-Key: " + tenant).statuses(times, "GET /"))
                .containsOnly(200);
    }

    private static Map<String, Long> billed(Jar gateway, String limit) {
        return gateway.management()
                .with("Authorization: Bearer t")
                .send("GET /actuator/sluice/usage?limit=" + limit)
                .json()
                .valueStream()
                .collect(Collectors.toMap(
                        row -> row.get("tenant").asString(),
                        row -> row.at("/figures/used").asLong()));
    }

    private static Cli sluice(Jar gateway, String... arguments) {
        return Cli.run(Map.of("SLUICE_ADMIN_URL", gateway.management().url(), "SLUICE_ADMIN_TOKEN", "t"), arguments);
    }

    private Jar gateway() throws IOException {
        return Jar.run(
                directory,
                "--upstream=" + upstream.url(),
                "--policies=policies",
                "--redis=" + redis.url(),
                "--sluice.store-timeout=5s",
                "--sluice.admin.token=t",
                "--sluice.events.usage-every=1s",
                "--sluice.events.url=" + webhook.url(),
                "--sluice.events.secret=whsec_" + "a".repeat(32));
    }
}
