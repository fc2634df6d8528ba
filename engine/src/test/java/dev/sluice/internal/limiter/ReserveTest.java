package dev.sluice.internal.limiter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.internal.time.VirtualLoop;
import dev.sluice.testing.Charges;
import dev.sluice.testing.ScriptedCall;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;

/** Seeded calls with random caps at random times, through the real lifecycle. Half of them use all of their cap. */
class ReserveTest {

    private static final long LIMIT = 10_000;
    private static final long PERIOD_MICROS = 60_000_000;

    /** A call that got in, and since when the oldest call that was then running had held its reserve. */
    private record Admitted(long time, long tokens, long heldSince) {}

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
                                    admitted.get(first),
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

    @Test
    void aRefundLeavesOtherCallsChargesInTheBucket() {
        Engine engine = engine();
        LimitChain chain = chainOf("token-bucket");
        ScriptedCall small = call(engine, chain, 990);
        ScriptedCall large = call(engine, chain, 128_000);

        loop.runFor(Duration.ofSeconds(54));
        small.respond(200, ScriptedCall.usage(10_990));
        large.respond(200, ScriptedCall.usage(90));

        assertThat(call(engine, chain, 1).decision.statuses().get(0).reading().remaining())
                .isLessThan(10);
    }

    @Test
    void aReserveThatWasTakenInAnOutageComesBackAfterIt() {
        SimulatedStore store = new SimulatedStore(loop, new Random(1));
        SimulatedStore.Link link = store.new Link();
        MeterRegistry meters = new SimpleMeterRegistry();
        TimeSource clock = loop.clock();
        DistributedRateLimiter limiter = new DistributedRateLimiter(
                link, Duration.ofMillis(250), new Fallback(100, clock, FailureMode.LOCAL, 1, meters), clock, meters);
        Flux.interval(Duration.ofSeconds(1), loop)
                .subscribe(tick -> limiter.upkeep().subscribe());
        Engine engine = new Engine(null, () -> Interventions.NONE, limiter, List.of(), clock);
        LimitChain chain = LimitChain.of(
                Set.of(), List.of(Charges.limit(Layer.KEY, "100_000/d by=tenant cost=tokens algorithm=token-bucket")));

        Arrays.fill(link.faults, SimulatedStore.Fault.REFUSED);
        ScriptedCall call = call(engine, chain, 500_000);
        Arrays.fill(link.faults, SimulatedStore.Fault.NONE);
        loop.runFor(Duration.ofSeconds(5));
        call.respond(200, ScriptedCall.usage(90));
        loop.runFor(Duration.ofSeconds(5));

        assertThat(store.used(call.decision.statuses().get(0).charge())).isBetween(80L, 100L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"month", "d", "h algorithm=sliding-window", "m warn-at=80%"})
    void aReserveHoldsQuotaAndIsNoUsage(String period) {
        Engine engine = engine();
        LimitChain chain = LimitChain.of(
                Set.of(),
                List.of(Charges.limit(Layer.KEY, "10_000/" + period + " by=tenant cost=tokens block-for=1h")));
        List<ScriptedCall> calls =
                Stream.generate(() -> call(engine, chain, 2490)).limit(4).toList();
        loop.runFor(Duration.ofMinutes(5));

        LimitStatus refusal = call(engine, chain, 1).decision.statuses().get(0);
        assertThat(refusal.waitsForReserves()).isTrue();
        assertThat(refusal.reading().waitMicros()).isEqualTo(1_000_000);
        assertThat(engine.limiter.inspect(refusal.charge()).block().used()).isZero();

        calls.forEach(call -> call.respond(200, ScriptedCall.usage(7)));
        assertThat(engine.limiter.inspect(refusal.charge()).block().used()).isEqualTo(68);
        assertThat(call(engine, chain, 90).decision.statuses().get(0).reading().remaining())
                .isBetween(9832L, 9835L);
    }

    private ScriptedCall call(Engine engine, LimitChain chain, int cap) {
        ScriptedCall call = new ScriptedCall(engine, loop, "acme", 1);
        call.outputCap = cap;
        call.start(chain, () -> {});
        loop.runFor(Duration.ofMillis(10));
        return call;
    }

    /** What the limit gives from one time to another. A bucket also refills the reserves that are running, and a sliding window counts its oldest slot in part. */
    private static long allowed(String algorithm, Admitted first, long to) {
        long from = first.time();
        return switch (algorithm) {
            case "token-bucket" -> LIMIT + LIMIT * (to - first.heldSince()) / PERIOD_MICROS + 1;
            case "fixed-window" -> from / PERIOD_MICROS == to / PERIOD_MICROS ? LIMIT : Long.MAX_VALUE;
            default -> to - from < PERIOD_MICROS * 9 / 10 ? LIMIT : Long.MAX_VALUE;
        };
    }

    private IntConsumer callerUnder(String algorithm) {
        Engine engine = engine();
        LimitChain chain = chainOf(algorithm);
        Map<ScriptedCall, Long> running = new LinkedHashMap<>();
        return cap -> {
            ScriptedCall call = new ScriptedCall(engine, loop, "acme", 1);
            call.outputCap = cap;
            call.start(chain, () -> {
                int output = cap % 2 == 0 ? cap : cap / 10;
                running.put(call, loop.micros());
                call.whenEnded = () -> running.remove(call);
                admitted.add(new Admitted(
                        loop.micros(),
                        ScriptedCall.INPUT_TOKENS + output,
                        running.values().iterator().next()));
                loop.after(
                        Duration.ofMillis(1 + cap * 7919L % 90_000),
                        () -> call.respond(200, ScriptedCall.usage(output)));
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
