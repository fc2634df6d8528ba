package dev.sluice.internal.limiter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.testing.Charges;
import dev.sluice.testing.ScriptedCall;
import dev.sluice.testing.VirtualLoop;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Seeded calls with random caps at random times, through the real lifecycle. Each uses all of its cap. */
class ReserveTest {

    private static final long LIMIT = 10_000;
    private static final long PERIOD_MICROS = 60_000_000;

    private record Admitted(long time, long tokens) {}

    private final VirtualLoop loop = new VirtualLoop();
    private final List<Admitted> admitted = new ArrayList<>();

    @ParameterizedTest
    @ValueSource(strings = {"token-bucket", "fixed-window", "sliding-window", "sliding-log"})
    void noLimitIsExceededByMoreThanOneCall(String algorithm) {
        for (int seed = 0; seed < 30; seed++) {
            Random random = new Random(seed);
            IntConsumer caller = callerUnder(algorithm);
            for (int i = 0; i < 200; i++) {
                int cap = 1 + random.nextInt(List.of(100, 3000, 9000, 19_000).get(random.nextInt(4)));
                int millis = random.nextBoolean() ? random.nextInt(300_000) : 20_000 * random.nextInt(15);
                loop.after(Duration.ofMillis(millis), () -> caller.accept(cap));
            }
            loop.runFor(Duration.ofMinutes(10));

            assertThat(admitted).hasSizeGreaterThan(4);
            for (int last = 0; last < admitted.size(); last++) {
                long before = 0;
                for (int first = last - 1; first >= 0; first--) {
                    before += admitted.get(first).tokens();
                    assertThat(before)
                            .as("seed " + seed + ", before call " + last)
                            .isLessThan(allowed(
                                    algorithm,
                                    admitted.get(first).time(),
                                    admitted.get(last).time()));
                }
            }
            admitted.clear();
        }
    }

    @ParameterizedTest
    @CsvSource({"2000, 5", "3200, 4", "10000, 1", "1000000000, 1"})
    void aLargerCapGetsNoMoreCallsIn(int cap, int calls) {
        IntConsumer caller = callerUnder("token-bucket");

        IntStream.range(0, 10).forEach(i -> caller.accept(cap));
        loop.runFor(Duration.ofMillis(1));

        assertThat(admitted).hasSize(calls);
    }

    @ParameterizedTest
    @ValueSource(strings = {"token-bucket", "fixed-window", "sliding-window", "sliding-log"})
    void aCapLargerThanTheLimitGetsInBesideOtherCallsAndIsGivenBack(String algorithm) {
        Engine engine = engine();
        LimitChain chain = chainOf(algorithm);

        for (int i = 0; i < 5; i++) {
            ScriptedCall call = new ScriptedCall(engine, loop, "acme", 1);
            call.outputCap = 128_000;
            call.start(
                    chain, () -> loop.after(Duration.ofSeconds(5), () -> call.respond(200, ScriptedCall.usage(1500))));
            loop.runFor(Duration.ofSeconds(6));
            assertThat(call.isSent).isTrue();
        }
    }

    /** What the limit gives from one time to another. A sliding window counts its oldest slot in part. */
    private static long allowed(String algorithm, long from, long to) {
        return switch (algorithm) {
            case "token-bucket" -> LIMIT + LIMIT * (to - from) / PERIOD_MICROS + 1;
            case "fixed-window" -> from / PERIOD_MICROS == to / PERIOD_MICROS ? LIMIT : Long.MAX_VALUE;
            default -> to - from < PERIOD_MICROS * 9 / 10 ? LIMIT : Long.MAX_VALUE;
        };
    }

    private IntConsumer callerUnder(String algorithm) {
        Engine engine = engine();
        LimitChain chain = chainOf(algorithm);
        return cap -> {
            ScriptedCall call = new ScriptedCall(engine, loop, "acme", 1);
            call.outputCap = cap;
            call.start(chain, () -> {
                admitted.add(new Admitted(loop.micros(), ScriptedCall.INPUT_TOKENS + cap));
                loop.after(
                        Duration.ofMillis(1 + cap * 7919L % 90_000), () -> call.respond(200, ScriptedCall.usage(cap)));
            });
        };
    }

    private Engine engine() {
        return new Engine(
                null,
                () -> Interventions.NONE,
                new LocalRateLimiter(new MemoryStore(100, loop::micros)),
                List.of(),
                loop.clock());
    }

    private static LimitChain chainOf(String algorithm) {
        return LimitChain.of(
                Set.of(), List.of(Charges.limit(Layer.KEY, LIMIT + "/m by=tenant cost=tokens algorithm=" + algorithm)));
    }
}
