package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.BadLink;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.RedisDeployment;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A minute of load on the built jar, while its calls to Redis and their replies are cut, stalled and dropped at random. */
class BillDrill {

    private static final List<String> TENANTS = List.of("a", "b", "c", "d", "e", "f");

    @TempDir
    Path directory;

    @AutoClose
    final Upstream upstream = new Upstream();

    @Test
    void onOneServer() throws Exception {
        try (RedisServer redis = RedisServer.started();
                BadLink link = new BadLink(redis.port())) {
            drill("one server", "--redis=" + link.redisUrl(), List.of(link));
        }
    }

    @Test
    void onACluster() throws Exception {
        try (RedisDeployment cluster = RedisDeployment.cluster(directory)) {
            List<BadLink> links = cluster.behindLinks();
            drill("a cluster", "--redis=" + links.get(0).redisUrl(), links);
            for (BadLink link : links) {
                link.close();
            }
        }
    }

    /** A tenth of the requests fail at the upstream, and are refunded. One tenant runs out of its quota. */
    private void drill(String store, String setting, List<BadLink> links) throws Exception {
        Path policies = Files.createDirectory(directory.resolve("policies"));
        Files.writeString(policies.resolve("platform.yaml"), """
                ip: {edge: 1000000000/d}
                plans: {anonymous: reject, pro: {monthly: {limit: 1000000000/month, by: tenant, refund-on: 5xx}}}
                """);
        for (String tenant : TENANTS) {
            Files.writeString(
                    policies.resolve(tenant + ".yaml"),
                    MountedVolume.tenant(tenant, "pro", tenant)
                            + (tenant.equals("f") ? "limits: {monthly: 2000/month}" : ""));
        }
        Map<String, Long> served = new ConcurrentSkipListMap<>();
        AtomicLong requests = new AtomicLong();
        upstream.answer((request, response) -> {
            boolean fails = requests.incrementAndGet() % 10 == 0;
            served.merge(request.requestHeaders().get("X-API-Key"), fails ? 0L : 1L, Long::sum);
            return response.status(fails ? 500 : 200).send();
        });
        try (Jar gateway = Jar.run(
                directory,
                setting,
                "--upstream=" + upstream.url(),
                "--policies=policies",
                "--sluice.admin.token=t",
                "--sluice.trusted-proxies=" + Loopback.HOST)) {
            Client client = gateway.client();
            IntStream.range(0, links.size()).forEach(i -> links.get(i).failAtRandom(i, 150));
            long end = System.nanoTime() + TimeUnit.MINUTES.toNanos(1);
            Flux.range(0, Integer.MAX_VALUE)
                    .takeWhile(i -> System.nanoTime() < end)
                    .flatMap(
                            i -> Mono.fromFuture(() -> client.from("203.0.113." + i % 251)
                                    .with("X-API-Key: " + TENANTS.get(i % TENANTS.size()))
                                    .sendAsync("GET /")),
                            48)
                    .blockLast();
            links.forEach(link -> link.failAtRandom(0, 0));

            await().atMost(Duration.ofMinutes(1))
                    .pollInterval(Duration.ofSeconds(1))
                    .untilAsserted(() -> assertThat(billed(gateway)).isEqualTo(served));
            await().during(Duration.ofSeconds(5))
                    .pollInterval(Duration.ofSeconds(1))
                    .until(() -> billed(gateway).equals(served));
            System.out.printf(
                    "DRILL %s: %d requests reached the upstream; %d calls failed and %d decisions fell back; billed %s%n",
                    store,
                    requests.get(),
                    gateway.metric("sluice.store.failures"),
                    gateway.fallbackDecisions(),
                    served);
            assertThat(gateway.metric("sluice.store.failures")).isGreaterThan(20);
        }
    }

    private static Map<String, Long> billed(Jar gateway) {
        Reply usage = gateway.management().with("Authorization: Bearer t").send("GET /actuator/sluice/usage.csv");
        assertThat(usage.status()).as(() -> usage.body() + gateway.output()).isEqualTo(200);
        return usage.body()
                .lines()
                .skip(1)
                .map(line -> line.split(",", -1))
                .collect(Collectors.toMap(row -> row[0], row -> Long.valueOf(row[5])));
    }
}
