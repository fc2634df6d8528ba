package dev.sluice.internal.limiter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.redis.RedisStore;
import dev.sluice.internal.store.sql.SqlSettings;
import dev.sluice.internal.store.sql.SqlStore;
import dev.sluice.testing.BadLink;
import dev.sluice.testing.Charges;
import dev.sluice.testing.Limiter;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MariaDb;
import dev.sluice.testing.RedisDeployment;
import dev.sluice.testing.RedisServer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What a replica admits is counted exactly once, over a link that loses calls and replies at random. */
@Tag("slow")
class ExactBillTest {

    private static final Duration DEADLINE = Duration.ofMillis(60);
    private static final List<Limit> LIMITS = Stream.of(
                    "1000000/month",
                    "10000/d algorithm=sliding-log",
                    "1000000/d algorithm=sliding-window",
                    "1/366d burst=1000000")
            .map(Charges::limit)
            .toList();

    @Test
    void onOneServer() throws IOException {
        try (RedisServer redis = RedisServer.started();
                BadLink link = new BadLink(redis.port())) {
            check(
                    RedisStore.open(
                            Limiter.redisSettings("url=" + link.redisUrl(), "connect-timeout=300ms"),
                            null,
                            "sluice",
                            InstantSource.system()),
                    List.of(link),
                    25);
        }
    }

    @Test
    void onACluster(@TempDir Path directory) throws IOException {
        try (RedisDeployment cluster = RedisDeployment.cluster(directory)) {
            List<BadLink> links = cluster.behindLinks();
            check(
                    RedisStore.open(
                            Limiter.redisSettings(
                                    "cluster.nodes=127.0.0.1:" + links.get(0).port(), "connect-timeout=300ms"),
                            null,
                            "sluice",
                            InstantSource.system()),
                    links,
                    25);
            for (BadLink link : links) {
                link.close();
            }
        }
    }

    @Test
    void inADatabase() throws Exception {
        try (MariaDb database = new MariaDb();
                BadLink link = new BadLink(database.port())) {
            String url = "r2dbc:mariadb://" + Loopback.HOST + ":" + link.port();
            check(SqlStore.open(new SqlSettings(url, "sluice", "sluice", "p@ss", Map.of())), List.of(link), 60);
        }
    }

    /** Each request is charged to two subjects, which on a cluster are in two slots. Some meet a limit that refuses. */
    private static void check(SharedStore store, List<BadLink> links, int oneIn) {
        Random random = new Random(15);
        Charge scarce = Charges.charge("20/month name=scarce", "everyone");
        Map<Charge, Long> admitted = new ConcurrentHashMap<>();
        try (Limiter limiter = new Limiter(store, DEADLINE)) {
            links.forEach(link -> link.failAtRandom(random.nextLong(), oneIn));
            Flux.interval(Duration.ofMillis(2))
                    .take(2000)
                    .flatMap(
                            tick -> {
                                Charge first =
                                        Charges.charge(LIMITS.get(random.nextInt(4)), "a" + random.nextInt(3), 1);
                                Charge second = random.nextInt(5) == 0
                                        ? scarce
                                        : Charges.charge(LIMITS.get(random.nextInt(4)), "b" + random.nextInt(3), 1);
                                Mono<Long> runs = Mono.delay(Duration.ofMillis(random.nextInt(200)));
                                int trueCost = random.nextInt(3);
                                return limiter.acquire(first, second)
                                        .ofType(Acquisition.Granted.class)
                                        .delayUntil(granted -> runs)
                                        .flatMap(granted -> {
                                            admitted.merge(first, (long) trueCost, Long::sum);
                                            admitted.merge(second, 1L, Long::sum);
                                            return granted.adjuster()
                                                    .adjust(Operation.Adjust.settling(
                                                            first,
                                                            granted.taken()
                                                                    .get(0)
                                                                    .time(),
                                                            1,
                                                            trueCost));
                                        });
                            },
                            2000)
                    .blockLast();
            links.forEach(link -> link.failAtRandom(0, 0));

            assertThat(limiter.fallbacks()).isPositive();
            await().atMost(Duration.ofSeconds(40))
                    .ignoreExceptions()
                    .untilAsserted(() -> assertThat(admitted.keySet().stream()
                                    .collect(Collectors.toMap(charge -> charge, limiter::used)))
                            .isEqualTo(admitted));
        }
    }
}
