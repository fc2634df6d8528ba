package dev.sluice.internal.limiter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.store.sql.SqlSettings;
import dev.sluice.internal.store.sql.SqlStore;
import dev.sluice.testing.Charges;
import dev.sluice.testing.Limiter;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MariaDb;
import dev.sluice.testing.RedisDeployment;
import dev.sluice.testing.RedisServer;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.StatusOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import io.r2dbc.spi.Connection;
import io.r2dbc.spi.ConnectionFactories;
import io.r2dbc.spi.Result;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;

/** A real store loses data under a running replica. */
@Tag("slow")
class LostDataTest {
    private static final Limit MONTHLY = Charges.limit(Layer.KEY, "1000/month by=tenant");

    @TempDir
    Path directory;

    @Test
    void aRedisThatRestartsFromAnOlderCopyGetsTheRestAndTheOutagesUsage() {
        try (RedisServer redis = new RedisServer().startProcess("--dir", directory.toString());
                Limiter limiter = Limiter.onRedis(null, "url=" + redis.url())) {
            use(limiter, "acme", 10);
            redis.commands().save();
            use(limiter, "acme", 20);
            assertThat(limiter.losses().open().blockOptional()).isEmpty();
            redis.stop();
            IntStream.range(0, 10).forEach(i -> use(limiter, "acme", 4));

            redis.startProcess("--dir", directory.toString());

            await().ignoreExceptions()
                    .untilAsserted(
                            () -> assertThat(limiter.used(chargeOf("acme", 1))).isEqualTo(70));
            assertThat(limiter.losses().open().blockOptional()).isPresent();
        }
    }

    @Test
    void whatIsUsedOfAnOlderCopyBeforeItIsNoticedIsKept() {
        try (RedisServer redis =
                        new RedisServer().startProcess("--dir", directory.toString(), "--enable-debug-command", "yes");
                Limiter limiter = Limiter.onRedis(null, "url=" + redis.url())) {
            use(limiter, "acme", 10);
            redis.commands().save();
            use(limiter, "acme", 20);
            assertThat(limiter.losses().open().blockOptional()).isEmpty();

            redis.commands()
                    .dispatch(
                            CommandType.DEBUG,
                            new StatusOutput<>(StringCodec.UTF8),
                            new CommandArgs<>(StringCodec.UTF8).add("RELOAD").add("NOSAVE"));
            IntStream.range(0, 10).forEach(i -> use(limiter, "acme", 4));

            await().untilAsserted(
                            () -> assertThat(limiter.used(chargeOf("acme", 1))).isEqualTo(70));
        }
    }

    @Test
    void oneShardOfAClusterIsWiped() throws IOException {
        try (RedisDeployment cluster = RedisDeployment.cluster(directory);
                Limiter limiter = Limiter.onRedis(null, cluster.settings())) {
            assertThatAllIsPutBack(limiter, () -> cluster.server(1).commands().flushall());
        }
    }

    @Test
    void theTableIsEmptied() throws Exception {
        try (MariaDb database = new MariaDb()) {
            SqlSettings settings = new SqlSettings(
                    "r2dbc:mariadb://" + Loopback.HOST + ":" + database.port(), "sluice", "sluice", "p@ss", Map.of());
            try (Limiter limiter = new Limiter(SqlStore.open(settings), Duration.ofSeconds(5))) {
                assertThatAllIsPutBack(
                        limiter,
                        () -> Flux.usingWhen(
                                        ConnectionFactories.get("r2dbc:mariadb://sluice:p%40ss@" + Loopback.HOST + ":"
                                                        + database.port() + "/sluice")
                                                .create(),
                                        connection -> Flux.from(connection
                                                        .createStatement("DELETE FROM sluice_counters")
                                                        .execute())
                                                .flatMap(Result::getRowsUpdated),
                                        Connection::close)
                                .blockLast());
            }
        }
    }

    /** Half of the tenants go on at once, and the others are idle. */
    private static void assertThatAllIsPutBack(Limiter limiter, Runnable wipe) {
        IntStream.range(0, 20).forEach(i -> use(limiter, "t" + i, 100));
        assertThat(limiter.losses().open().blockOptional()).isEmpty();

        wipe.run();
        IntStream.range(0, 10).forEach(i -> use(limiter, "t" + i, 1));

        await().untilAsserted(() -> assertThat(IntStream.range(0, 20)
                        .mapToLong(i -> limiter.used(chargeOf("t" + i, 1)) - (i < 10 ? 1 : 0)))
                .containsOnly(100L));
        assertThat(limiter.losses().open().blockOptional()).isPresent();
        limiter.losses().acknowledge().block();
        assertThat(limiter.losses().open().blockOptional()).isEmpty();
    }

    private static void use(Limiter limiter, String tenant, long cost) {
        assertThat(limiter.acquire(chargeOf(tenant, cost)).block()).isInstanceOf(Acquisition.Granted.class);
    }

    private static Charge chargeOf(String tenant, long cost) {
        return new Charge(MONTHLY, Counter.of(MONTHLY, tenant, List.of()), cost);
    }
}
