package dev.sluice.internal.store.redis;

import static dev.sluice.testing.Charges.allFit;
import static dev.sluice.testing.Charges.charge;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.Receipt;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.testing.Charges;
import dev.sluice.testing.Limiter;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import io.lettuce.core.AclSetuserArgs;
import io.lettuce.core.KillArgs;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.protocol.CommandType;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.test.StepVerifier;

class RedisStoreTest {

    private static final List<Operation> REQUEST = List.of(new Operation.Take(List.of(charge("10/h", "a"))));

    @AutoClose
    final RedisServer redis = RedisServer.started();

    @AutoClose
    SharedStore store =
            RedisStore.open(Limiter.redisSettings("url=" + redis.url()), null, "sluice", InstantSource.system());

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
        Charge longest = charge(Charges.limit("1/366d burst=100000000000000"), "a", Rate.MAX_COUNT);

        assertThat(allFit(store.shardOf(0)
                        .run(List.of(new Operation.Take(List.of(charge("1000000/s", "a"), longest))))
                        .block()
                        .get(0)))
                .isTrue();
        assertThat(redis.commands().ttl("sluice:1:" + longest.counter().id()))
                .isGreaterThan(TimeUnit.DAYS.toSeconds(36_499));
    }

    @Test
    void creditHasNoTtlByWhichItCouldBeEvicted() {
        Limit limit = Charges.limit("10/lifetime by=tenant");
        store.shardOf(0)
                .run(List.of(new Operation.Take(List.of(new Charge(limit, Counter.of(limit, "acme", List.of()), 1)))))
                .block();

        assertThat(redis.commands().keys("*"))
                .map(key -> redis.commands().ttl(key))
                .containsExactly(-1L, -1L);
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

    @Test
    void aReceiptTellsWhatItsCallDidAndAFencedCallNeverRuns() {
        Receipt ran = new Receipt("receipt.a", 7);
        Operation refused = new Operation.Take(List.of(charge(Charges.limit("10/h"), "a", 10)));
        long time = store.shardOf(0)
                .run(List.of(REQUEST.get(0), refused), ran)
                .block()
                .get(0)
                .time();
        assertThat(store.fence(ran).block()).isEqualTo(new Receipt.Outcome(time, 2, Set.of(1)));

        assertThat(store.fence(ran.next()).block()).isNull();
        StepVerifier.create(store.shardOf(0).run(REQUEST, ran.next())).verifyError(StoreException.class);
        assertThat(store.fence(ran.next()).block()).isNull();
        assertThat(remaining()).isEqualTo(8);
    }

    @Test
    void aCallEndsAfterSoMuchWorkAndALongLogIsLeftShort() {
        Limit lowered = Charges.limit("100/h algorithm=sliding-log");
        List<Operation> requests = IntStream.range(0, 5)
                .<Operation>mapToObj(i -> new Operation.Take(List.of(charge(lowered, "s" + i, 1))))
                .toList();
        long first = redisTime() - 20_000_000;
        requests.forEach(request ->
                redis.commands().eval("""
                local slots = {}
                for i = 1, 10000 do slots[i] = struct.pack('<I7I6', ARGV[1] + i * 1000, 1) end
                redis.call('SET', KEYS[1], struct.pack('<BI6I6', 0, 0, 10000) .. table.concat(slots))
                """, ScriptOutputType.STATUS, new String[] {keyOf(request)}, "" + first));

        List<StoreResult> results = store.shardOf(0).run(requests).block();
        assertThat(results).hasSize(1);
        assertThat(results.get(0).time() + results.get(0).readings().get(0).waitMicros())
                .isEqualTo(first + 9_901_000 + TimeUnit.HOURS.toMicros(1));
        assertThat(redis.commands().strlen(keyOf(requests.get(0)))).isLessThan(6000);
        assertThat(store.shardOf(0)
                        .run(Collections.nCopies(512, requests.get(0)))
                        .block())
                .hasSize(512);
    }

    @Test
    void saysWhatInItsSettingsCanLoseCountersIfItMayAsk() {
        redis.commands().configSet("save", "");
        assertThat(store.risks(false).toIterable()).isEmpty();
        redis.commands().configSet("maxmemory-policy", "volatile-lru");
        assertThat(store.risks(true).toIterable())
                .satisfiesExactly(
                        risk -> assertThat(risk).contains("maxmemory-policy volatile-lru"),
                        risk -> assertThat(risk).contains("saves nothing"));
        redis.commands().configSet("save", "3600 1");
        assertThat(store.risks(true).toIterable()).hasSize(1);
        redis.commands().aclSetuser("default", AclSetuserArgs.Builder.removeCommand(CommandType.INFO));
        assertThat(store.risks(true).toIterable()).isEmpty();
    }

    private static String keyOf(Operation request) {
        return "sluice:1:" + request.charges().get(0).counter().id();
    }

    private void use(String... properties) {
        store.close();
        store = RedisStore.open(Limiter.redisSettings(properties), null, "sluice", InstantSource.system());
    }

    /** It asks again as a gateway's probe does. Lettuce closes a refused connection before it says why, and may then report only the closing. */
    private void assertFailsWith(Reason reason) {
        await().pollDelay(Duration.ZERO)
                .untilAsserted(() -> StepVerifier.create(store.shardOf(0).run(REQUEST))
                        .verifyErrorSatisfies(error -> {
                            assertThat(((StoreException) error).reason())
                                    .as(error.getMessage())
                                    .isEqualTo(reason);
                            assertThat(((StoreException) error).mayHaveRun()).isFalse();
                        }));
    }

    private long remaining() {
        return store.shardOf(0).run(REQUEST).block().get(0).readings().get(0).remaining();
    }

    private long redisTime() {
        List<String> time = redis.commands().time();
        return Long.parseLong(time.get(0)) * 1_000_000 + Long.parseLong(time.get(1));
    }
}
