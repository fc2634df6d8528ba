package dev.sluice.internal.store.redis;

import static dev.sluice.testing.Charges.allFit;
import static dev.sluice.testing.Charges.charge;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import dev.sluice.testing.Charges;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import io.lettuce.core.KillArgs;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import reactor.test.StepVerifier;

class RedisStoreTest {

    private static final List<Operation> REQUEST = List.of(new Operation.Take(List.of(charge("10/h", "a"))));

    @AutoClose
    final RedisServer redis = RedisServer.started();

    @AutoClose
    SharedStore store = RedisStore.open(settings("url=" + redis.url()), null, "sluice");

    static RedisSettings settings(String... properties) {
        MapConfigurationPropertySource source = new MapConfigurationPropertySource();
        Stream.of(properties)
                .map(property -> property.split("=", 2))
                .forEach(parts -> source.put("redis." + parts[0], parts[1]));
        return new Binder(source).bindOrCreate("redis", RedisSettings.class);
    }

    @Test
    void aCounterIsOneSmallKeyThatExpiresJustAfterItsQuotaIsBack() {
        remaining();

        String key = "sluice:1:" + REQUEST.get(0).charges().get(0).counter().id();
        assertThat(redis.commands().keys("*")).containsExactly(key);
        assertThat(redis.commands().pttl(key)).isBetween(300_000L, 361_000L);
        assertThat(redis.commands().memoryUsage(key)).isLessThanOrEqualTo(120);
    }

    @Test
    void theShortestAndLongestLifetimesAreValidTtls() {
        Charge longest = charge(Charges.limit("1/366d burst=1000000000000"), "a", Rate.LARGEST_COUNT);

        assertThat(allFit(store.shardOf(0)
                        .run(List.of(new Operation.Take(List.of(charge("1000000/s", "a"), longest))))
                        .block()
                        .get(0)))
                .isTrue();
        assertThat(redis.commands().ttl("sluice:1:" + longest.counter().id()))
                .isGreaterThan(TimeUnit.DAYS.toSeconds(36_499));
    }

    @Test
    void timeComesFromRedis() {
        long before = redisTime();
        long time = store.shardOf(0).run(REQUEST).block().get(0).time();

        assertThat(time).isBetween(before, redisTime());
    }

    @Test
    void sendsTheScriptAgainWhenRedisHasLostIt() {
        remaining();
        redis.commands().scriptFlush();

        assertThat(remaining()).isEqualTo(8);
    }

    @Test
    void keepsOneConnectionAndReplacesItWhenItIsCut() {
        remaining();
        remaining();
        assertThat(redis.commands().clientList().lines().filter(client -> client.contains("name=sluice")))
                .singleElement()
                .asString()
                .contains("cmd=evalsha");

        redis.commands().clientKill(KillArgs.Builder.typeNormal().skipme());

        await().ignoreExceptions().until(this::remaining, left -> left == 7);
    }

    @Test
    void somethingElseUnderACountersKeyIsOverwritten() {
        String key = "sluice:1:" + REQUEST.get(0).charges().get(0).counter().id();
        redis.commands().set(key, "junk");
        assertThat(remaining()).isEqualTo(9);

        redis.commands().del(key);
        redis.commands().lpush(key, "junk");
        assertThat(remaining()).isEqualTo(9);
    }

    @Test
    void logsInWithTheUsualSettings() {
        redis.commands().configSet("requirepass", "p@ss");
        assertFailsWith(Reason.AUTH);

        use("url=redis://:wrong@127.0.0.1:" + redis.port());
        assertFailsWith(Reason.AUTH);

        use("url=redis://default:p%40ss@127.0.0.1:" + redis.port() + "/3");
        assertThat(remaining()).isEqualTo(9);

        use("host=127.0.0.1", "port=" + redis.port(), "password=p@ss", "database=3");
        assertThat(remaining()).isEqualTo(8);

        use("url=" + redis.url(), "username=default", "password=p@ss");
        assertThat(remaining()).isEqualTo(9);
    }

    @Test
    void saysWhyRedisCannotCount() {
        redis.commands().configSet("maxmemory", "1");
        assertFailsWith(Reason.OUT_OF_MEMORY);
        redis.commands().configSet("maxmemory", "0");

        redis.commands().replicaof(Loopback.HOST, Loopback.freePort());
        assertFailsWith(Reason.READ_ONLY);

        redis.stop();
        assertFailsWith(Reason.CONNECTION);
    }

    @Test
    void saysWhenRedisIsStillLoading(@TempDir Path directory) {
        redis.stop();
        redis.startProcess("--dir", directory.toString(), "--rdbcompression", "no");
        IntStream.range(0, 300).forEach(i -> redis.commands().set("filler" + i, "x".repeat(2000)));
        redis.commands().save();
        redis.stop();

        redis.startProcess(
                "--dir",
                directory.toString(),
                "--key-load-delay",
                "30000",
                "--loading-process-events-interval-bytes",
                "1024");

        assertFailsWith(Reason.LOADING);
    }

    private void use(String... properties) {
        store.close();
        store = RedisStore.open(settings(properties), null, "sluice");
    }

    private void assertFailsWith(Reason reason) {
        StepVerifier.create(store.shardOf(0).run(REQUEST)).verifyErrorSatisfies(error -> {
            assertThat(((StoreException) error).reason()).as(error.getMessage()).isEqualTo(reason);
            assertThat(((StoreException) error).mayHaveRun()).isFalse();
        });
    }

    private long remaining() {
        return store.shardOf(0).run(REQUEST).block().get(0).readings().get(0).remaining();
    }

    private long redisTime() {
        List<String> time = redis.commands().time();
        return Long.parseLong(time.get(0)) * 1_000_000 + Long.parseLong(time.get(1));
    }
}
