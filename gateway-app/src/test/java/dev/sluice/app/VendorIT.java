package dev.sluice.app;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.client.Action;
import dev.sluice.client.Grant;
import dev.sluice.client.QuotaException;
import dev.sluice.client.Quotas;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class VendorIT {
    @TempDir
    Path directory;

    @Test
    void twoReplicasStayUnderAVendorsQuotaAndShareOneWithWorkers() throws IOException {
        try (VendorTrial trial = new VendorTrial(directory, Duration.ofSeconds(5), Duration.ofSeconds(2))) {
            trial.run();
            race(List.of(trial.first, trial.second));

            CompletableFuture<Reply> waiting = trial.first
                    .client()
                    .with("X-API-Key: heavy")
                    .sendAsync("GET /slow")
                    .thenCompose(done ->
                            trial.first.client().with("X-API-Key: heavy").sendAsync("GET /slow"));
            await().until(() -> trial.first.metric("sluice.waiting") == 1);
            assertThat(Cli.run(
                                    Map.of(
                                            "SLUICE_ADMIN_URL",
                                            trial.first.management().url(),
                                            "SLUICE_ADMIN_TOKEN",
                                            "t"),
                                    "explain",
                                    "GET",
                                    "/slow",
                                    "--tenant",
                                    "light")
                            .ok())
                    .contains("Admitted after a wait");
            Path log = Files.writeString(
                    directory.resolve("access.log"),
                    (trial.first.output() + trial.second.output())
                            .lines()
                            .filter(line -> line.startsWith("{"))
                            .collect(joining("\n")));
            assertThat(Files.readString(log))
                    .containsPattern("\"waited_for\":\"vendor\",\"limit_wait_ms\":\\d")
                    .contains("\"outcome\":\"repeated\"", "\"outcome\":\"settled\"")
                    .doesNotContain("sk-company");
            assertThat(Cli.run(
                                    Map.of(),
                                    "replay",
                                    "--policies",
                                    directory.resolve("policies").toString(),
                                    log.toString())
                            .ok())
                    .contains("would have waited, for up to");

            trial.first.signal("TERM");
            assertThat(waiting.join())
                    .returns(503, Reply::status)
                    .extracting(Reply::body)
                    .asString()
                    .contains("shutting down");
        }
    }

    /** Each job is sent to both replicas at once, beside a request. Together they ask for more than the quota. */
    private static void race(List<Jar> gateways) {
        List<Quotas> workers = gateways.stream()
                .map(gateway -> Quotas.at(gateway.management().url(), "t"))
                .toList();
        List<Client> clients = gateways.stream()
                .map(gateway -> gateway.client().with("X-API-Key: light"))
                .toList();
        Set<String> permits = ConcurrentHashMap.newKeySet();
        AtomicInteger served = new AtomicInteger();
        Flux.range(0, 150)
                .flatMap(
                        job -> Flux.fromIterable(workers)
                                .flatMap(worker -> worker.acquire(Action.named("sms")
                                                .tenant("light")
                                                .cost(2)
                                                .id("job-" + job))
                                        .onErrorComplete(QuotaException.class))
                                .doOnNext(grant -> permits.add(grant.permit()))
                                .then()
                                .and(Mono.fromFuture(() -> clients.get(job % 2).sendAsync("POST /sms"))
                                        .doOnNext(reply -> served.addAndGet(reply.status() == 200 ? 1 : 0))),
                        16)
                .blockLast();
        assertThat(2 * permits.size() + served.get()).isEqualTo(300);

        List<Grant> refunds = Flux.fromIterable(permits)
                .take(10)
                .flatMap(permit -> Flux.fromIterable(workers).flatMap(worker -> worker.refund(permit)))
                .collectList()
                .block();
        assertThat(refunds).filteredOn(Grant::repeated).hasSize(10);
        // If the other replica made every refund, this one repeats its last refusal for up to a second.
        Reply next = await().until(() -> clients.get(0).send("POST /sms"), reply -> reply.status() == 200);
        assertThat(next.remaining("sms")).isEqualTo(19);
    }
}
