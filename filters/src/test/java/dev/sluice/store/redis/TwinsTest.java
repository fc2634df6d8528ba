package dev.sluice.store.redis;

import static dev.sluice.testing.Charges.charge;
import static dev.sluice.testing.Charges.limit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.count.Algorithm;
import dev.sluice.count.Rate;
import dev.sluice.match.Charge;
import dev.sluice.policy.Limit;
import dev.sluice.store.DrivenStore;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.lifecycle.AfterContainer;
import net.jqwik.api.lifecycle.BeforeContainer;

/** Drives random timelines through each algorithm in Java and in Lua. */
class TwinsTest {

    private static final List<String> PERIODS = List.of("7ms", "s", "15m", "d", "366d", "month");

    private static DrivenRedis redis;

    @BeforeContainer
    static void startRedis() {
        redis = new DrivenRedis();
    }

    @AfterContainer
    static void stopRedis() {
        redis.close();
    }

    @Property(seed = "1", tries = 200, shrinking = ShrinkingMode.OFF)
    void javaAndLuaGiveIdenticalAnswers(@ForAll Algorithm algorithm, @ForAll long seed) {
        Random random = new Random(seed);
        DrivenStore java = DrivenStore.inMemory();
        DrivenStore lua = redis.emptied();
        String period = pick(random, PERIODS);
        List<Limit> versions = List.of(randomLimit(random, algorithm, period), randomLimit(random, algorithm, period));
        Limit other = limit("40/h name=other");
        long now = DrivenStore.START;

        for (int step = 0; step < 25; step++) {
            now += anySize(random, versions.get(0).quota().period().micros()) - 1;
            List<List<Charge>> batch = new ArrayList<>();
            for (int i = random.nextInt(4); i >= 0; i--) {
                Limit limit = versions.get(random.nextInt(5) == 0 ? 1 : 0);
                Charge charge = charge(
                        limit,
                        pick(random, List.of("a", "a", "b")),
                        anySize(random, limit.quota().capacity()));
                batch.add(random.nextBoolean() ? List.of(charge) : List.of(charge(other, "a", 1), charge));
            }
            assertThat(lua.takeAt(now, batch)).as("step %d", step).isEqualTo(java.takeAt(now, batch));
        }
    }

    @Property(seed = "2", tries = 100, shrinking = ShrinkingMode.OFF)
    void theStatedWaitIsJustLongEnough(@ForAll Algorithm algorithm, @ForAll boolean inLua, @ForAll long seed) {
        Random random = new Random(seed);
        DrivenStore store = inLua ? redis.emptied() : DrivenStore.inMemory();
        Limit limit = randomLimit(random, algorithm, pick(random, PERIODS));
        long now = DrivenStore.START;

        for (int step = 0; step < 15; step++) {
            long capacity = limit.quota().capacity();
            List<List<Charge>> request =
                    List.of(List.of(charge(limit, "a", random.nextBoolean() ? capacity : anySize(random, capacity))));
            long wait = store.takeAt(now, request).get(0).readings().get(0).waitMicros();
            if (wait > 0 && wait < TimeUnit.DAYS.toMicros(1000)) {
                assertThat(store.takeAt(now + wait - 1, request).get(0).admitted())
                        .isFalse();
                assertThat(store.takeAt(now + wait, request).get(0).admitted()).isTrue();
                now += wait;
            }
            now += anySize(random, limit.quota().period().micros()) - 1;
        }
    }

    private static Limit randomLimit(Random random, Algorithm algorithm, String period) {
        long most = random.nextBoolean() ? 20 : Rate.LARGEST_COUNT;
        String burst =
                algorithm == Algorithm.TOKEN_BUCKET && random.nextBoolean() ? " burst=" + anySize(random, most) : "";
        return limit(anySize(random, most) + "/" + period + " algorithm=" + algorithm + burst);
    }

    /** From 1 to {@code most}, with every order of magnitude about as likely, and the largest more so. */
    private static long anySize(Random random, long most) {
        return 1
                + (random.nextBoolean()
                        ? random.nextLong(most)
                        : (long) Math.pow((double) most, random.nextDouble()) - 1);
    }

    private static <T> T pick(Random random, List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
