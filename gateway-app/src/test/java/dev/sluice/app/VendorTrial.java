package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;

/** Two gateways in front of a vendor that counts every call's tokens exactly, and answers 429 over its quota. */
final class VendorTrial implements AutoCloseable {
    static final int QUOTA = 100_000;

    private static final int INPUT = 10;

    private record Arrival(long nanos, int tokens, String name) {}

    final Jar first;
    final Jar second;
    final RedisServer redis = RedisServer.started();
    private final Upstream vendor = new Upstream();
    private final Duration period;
    private final Duration delay;
    private final List<Arrival> arrivals = new CopyOnWriteArrayList<>();
    private final AtomicInteger refused = new AtomicInteger();

    /** The vendor's period is a little shorter than the limit's, by what the way to it may take. */
    VendorTrial(Path directory, Duration period, Duration delay) throws IOException {
        this.period = period;
        this.delay = delay;
        Path policies = Files.createDirectory(directory.resolve("policies"));
        Files.writeString(policies.resolve("platform.yaml"), """
plans: {anonymous: reject, pro: {sms: {match: [POST /sms, action:sms], by: tenant, limit: 300/month}}}
endpoints:
  vendor: {match: /v1/**, by: global, limit: 100_000/%ds, cost: tokens, algorithm: sliding-window, wait: %ds, pause-on: 429}
  one: {match: /slow, by: global, limit: 1/m, algorithm: sliding-log, wait: 15m}
""".formatted(period.toSeconds(), 4 * period.toSeconds()));
        for (String tenant : List.of("heavy", "medium", "light")) {
            Files.writeString(policies.resolve(tenant + ".yaml"), MountedVolume.tenant(tenant, "pro", tenant));
        }
        vendor.answer((request, response) -> {
            int output = Integer.parseInt(request.requestHeaders().get("X-Output", "-1"));
            return request.receive()
                    .then()
                    .thenMany(Mono.defer(() -> output < 0
                                    || accepts(
                                            INPUT + output,
                                            request.requestHeaders().get("X-Name"),
                                            period.minus(delay))
                            ? response.header("Content-Type", "application/json")
                                    .sendString(Mono.just("{\"usage\":{\"prompt_tokens\":%d,\"completion_tokens\":%d}}"
                                            .formatted(INPUT, output)))
                                    .then()
                            : response.status(429).send()));
        });
        String[] arguments = {
            "--upstream=" + vendor.url(),
            "--upstream-key-header=Authorization",
            "--policies=" + policies,
            "--redis=" + redis.url(),
            "--sluice.store-timeout=5s",
            "--sluice.admin.token=t",
            "--sluice.access-log.enabled=true"
        };
        first = Jar.run(directory, Map.of("SLUICE_UPSTREAM_KEY", "sk-company\n"), arguments);
        second = Jar.run(directory, Map.of("SLUICE_UPSTREAM_KEY", "sk-company"), arguments);
    }

    private synchronized boolean accepts(int tokens, String name, Duration window) {
        long now = System.nanoTime();
        if (tokens
                        + arrivals.stream()
                                .filter(earlier -> now - earlier.nanos() < window.toNanos())
                                .mapToInt(Arrival::tokens)
                                .sum()
                > QUOTA) {
            refused.incrementAndGet();
            return false;
        }
        return arrivals.add(new Arrival(now, tokens, name));
    }

    /** Sends 60 calls that are three times the quota, of which the light tenant's come once the others wait. It gives the share of the quota that was used. */
    double run() {
        Stream.of(first, second)
                .forEach(gateway -> call(gateway, "heavy", 1, "warm-up").join());
        Random random = new Random(1);
        int[] weights = random.ints(58, 1, 20).toArray();
        List<CompletableFuture<Reply>> calls = new ArrayList<>();
        for (int i = 0; i < weights.length; i++) {
            String tenant = i % 5 == 0 ? "medium" : "heavy";
            calls.add(call(
                    i % 2 == 0 ? first : second,
                    tenant,
                    (3 * QUOTA - 4000) * weights[i] / IntStream.of(weights).sum() - INPUT,
                    tenant));
        }
        awaitSentOrWaiting(calls.size());
        Stream.of(first, second).forEach(gateway -> calls.add(call(gateway, "light", 2000 - INPUT, "light")));
        awaitSentOrWaiting(calls.size());
        long queuedAt = System.nanoTime();

        assertThat(calls)
                .map(CompletableFuture::join)
                .extracting(Reply::status)
                .hasSize(60)
                .containsOnly(200);
        assertThat(refused).hasValue(0);
        assertThat(vendor.seen())
                .allSatisfy(
                        seen -> assertThat(seen.headers().get("Authorization")).isEqualTo("Bearer sk-company"))
                .noneMatch(seen -> seen.headers().contains("X-Sluice-Tenant")
                        || seen.headers().contains("X-Forwarded-For")
                        || seen.headers().contains("X-API-Key"));
        Stream.of(first, second).forEach(gateway -> assertTheLightTenantWentEarly(gateway, queuedAt));
        return shareUsed();
    }

    private void awaitSentOrWaiting(int calls) {
        await().pollInterval(Duration.ofMillis(20))
                .until(() -> arrivals.size() - 2 + first.metric("sluice.waiting") + second.metric("sluice.waiting")
                        >= calls);
    }

    /**
     * The heavy tenant gets one turn at most while the light one waits. The order holds within a replica, and calls may overtake each other
     * on their way to the vendor, so those within that way's time of either end do not count.
     */
    private void assertTheLightTenantWentEarly(Jar gateway, long queuedAt) {
        long arrivedAt = arrivalsOf(nameOf(gateway, "light")).findAny().orElseThrow();
        assertThat(arrivalsOf(nameOf(gateway, "heavy"))
                        .filter(nanos -> nanos - queuedAt > delay.toNanos() && arrivedAt - nanos > delay.toNanos()))
                .as("the heavy tenant's calls that went before the light one's")
                .hasSizeLessThanOrEqualTo(1);
    }

    private Stream<Long> arrivalsOf(String name) {
        return arrivals.stream().filter(arrival -> arrival.name().equals(name)).map(Arrival::nanos);
    }

    private static String nameOf(Jar gateway, String name) {
        return name + " at " + gateway.client().url();
    }

    /** The tokens of the first two periods, against the quota of as long as it took to send them and to go on. */
    private double shareUsed() {
        long start = arrivals.get(2).nanos();
        Arrival next = arrivals.stream()
                .filter(arrival -> arrival.nanos() - start >= 2 * period.toNanos())
                .findFirst()
                .orElseThrow();
        long tokens = arrivals.stream()
                .filter(arrival -> arrival.nanos() < next.nanos())
                .mapToInt(Arrival::tokens)
                .sum();
        return (double) tokens * period.toNanos() / QUOTA / (next.nanos() - start);
    }

    private static CompletableFuture<Reply> call(Jar gateway, String tenant, int output, String name) {
        Client client = gateway.client()
                .with(
                        "X-API-Key: " + tenant,
                        "X-Output: " + output,
                        "X-Name: " + nameOf(gateway, name),
                        "Content-Type: application/json");
        String body = "{\"model\":\"m\",\"max_tokens\":" + output + ",\"messages\":[{\"role\":\"user\",\"content\":\""
                + "word ".repeat(INPUT) + "\"}]}";
        return Client.HTTP
                .sendAsync(
                        HttpRequest.newBuilder(
                                        client.build("POST /v1/chat/completions", BodyPublishers.ofString(body)),
                                        (header, value) -> true)
                                .timeout(Duration.ofMinutes(5))
                                .build(),
                        BodyHandlers.ofString())
                .thenApply(response -> new Reply(response.statusCode(), response.headers(), response.body()));
    }

    @Override
    public void close() {
        Stream.of(first, second).forEach(Jar::close);
        vendor.close();
        redis.close();
    }
}
