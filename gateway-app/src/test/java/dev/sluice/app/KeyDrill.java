package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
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

/** Two gateways of 512 MB on one Redis, whose keys all come from a key service. {@code bin/drills} runs it. */
class KeyDrill {

    private static final int TENANTS = 2000;
    private static final int KEYS = 1_000_000;
    private static final int QUOTA = 400;

    @TempDir
    Path directory;

    @AutoClose
    final RedisServer redis = RedisServer.started();

    private volatile boolean isFrozen;

    /** It is the upstream too. A key is a number, and its tenant is what remains of that after dividing by their count. */
    @AutoClose("disposeNow")
    final DisposableServer service = HttpServer.create()
            .host(Loopback.HOST)
            .handle((request, response) -> !request.uri().equals("/introspect")
                    ? response.send()
                    : isFrozen
                            ? Mono.never()
                            : response.sendString(request.receive()
                                    .aggregate()
                                    .asString()
                                    .map(form -> Integer.parseInt(form.substring("token=".length())))
                                    .map(key -> "{\"active\":true,\"tenant\":\"t" + key % TENANTS
                                            + "\",\"plan\":\"pro\",\"client_id\":\"key-" + key + "\"}")))
            .bindNow();

    @Test
    @Timeout(value = 20, unit = TimeUnit.MINUTES)
    void aMillionKeys() throws IOException {
        try (Jar first = gateway(QUOTA);
                Jar second = gateway(QUOTA)) {
            List<HttpClient> clients = Stream.of(first, second)
                    .map(gateway -> HttpClient.create(ConnectionProvider.create("drill", 64))
                            .baseUrl(gateway.client().url()))
                    .toList();
            long start = System.nanoTime();

            Map<Integer, Long> statuses = Flux.range(0, KEYS)
                    .flatMap(key -> status(clients.get(key / TENANTS % 2), key), 64)
                    .collect(Collectors.groupingBy(status -> status, Collectors.counting()))
                    .block();

            long seconds = TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start);
            List<String> export = first.management()
                    .with("Authorization: Bearer t")
                    .send("GET /actuator/sluice/usage.csv")
                    .body()
                    .lines()
                    .skip(1)
                    .toList();
            System.out.printf(
                    "DRILL a million keys in %d s: %s; %d and %d cached, in live heaps of %d and %d MB%n",
                    seconds,
                    statuses,
                    first.metric("sluice.key.cached"),
                    second.metric("sluice.key.cached"),
                    first.liveHeapMegabytes(),
                    second.liveHeapMegabytes());
            assertThat(statuses).isEqualTo(Map.of(200, (long) TENANTS * QUOTA, 429, KEYS - (long) TENANTS * QUOTA));
            assertThat(export).hasSize(TENANTS).allMatch(row -> row.endsWith("," + QUOTA + "," + QUOTA));
            assertThat(first.fallbackDecisions() + second.fallbackDecisions()).isZero();
        }
    }

    @Test
    void theServiceIsFrozen() throws IOException {
        try (Jar gateway = gateway(1_000_000)) {
            HttpClient client = HttpClient.create(ConnectionProvider.create("drill", 16))
                    .baseUrl(gateway.client().url());
            millisOfRequests(client, 20);
            long[] healthy = millisOfRequests(client, 10);

            isFrozen = true;
            long[] frozen = millisOfRequests(client, 80);

            System.out.printf(
                    "DRILL frozen: %d requests, p99 %d ms, slowest %d ms; before that p99 %d ms, slowest %d ms%n",
                    frozen.length,
                    frozen[frozen.length / 100 * 99],
                    frozen[frozen.length - 1],
                    healthy[healthy.length / 100 * 99],
                    healthy[healthy.length - 1]);
            assertThat(status(client, 5000).block()).isEqualTo(503);
        }
    }

    /** The sorted times of requests with 1,000 keys, all of which have to be admitted. */
    private static long[] millisOfRequests(HttpClient client, int seconds) {
        long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds);
        return Flux.range(0, Integer.MAX_VALUE)
                .takeWhile(i -> System.nanoTime() < end)
                .flatMap(
                        i -> status(client, i % 1000)
                                .doOnNext(status -> assertThat(status).isEqualTo(200))
                                .elapsed(),
                        16)
                .toStream()
                .mapToLong(timed -> timed.getT1())
                .sorted()
                .toArray();
    }

    static Mono<Integer> status(HttpClient client, int key) {
        return client.headers(headers -> headers.set("X-API-Key", key))
                .get()
                .uri("/")
                .responseSingle((response, body) ->
                        body.then(Mono.just(response.status().code())));
    }

    private Jar gateway(int quota) throws IOException {
        Files.writeString(
                directory.resolve("platform.yaml"),
                "plans: {anonymous: reject, pro: {each-key: 1000/s, monthly: {by: tenant, limit: " + quota
                        + "/month}}}");
        String url = Loopback.url(service.port());
        return Jar.run(
                directory,
                Map.of("_JAVA_OPTIONS", "-Xmx512m"),
                "--upstream",
                url,
                "--policies",
                ".",
                "--redis",
                redis.url(),
                "--sluice.admin.token=t",
                "--spring.security.oauth2.resourceserver.opaquetoken.introspection-uri=" + url + "/introspect");
    }
}
