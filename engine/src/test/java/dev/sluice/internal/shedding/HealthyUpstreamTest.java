package dev.sluice.internal.shedding;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.shedding.Simulation.Fate;
import dev.sluice.internal.shedding.Simulation.Work;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The limiter sheds nothing that the upstream could have served. */
@Tag("slow")
class HealthyUpstreamTest {

    private static final int AMPLE = 100_000;
    private static final Work FAST = Work.around(5);
    private static final Work SLOW = Work.around(2000);

    /** What requests cost, the workers, and the capacity that follows from those. */
    static Stream<Arguments> upstreams() {
        return Stream.of(
                Arguments.of(Named.of("5 ms", FAST), 4, 800),
                Arguments.of(Named.of("5 ms, exponential", Work.exponential(5)), 4, 800),
                Arguments.of(Named.of("200 ms", Work.around(200)), 8, 40),
                Arguments.of(Named.of("200 ms, exponential", Work.exponential(200)), 200, 1000),
                Arguments.of(Named.of("2 s", SLOW), 600, 300),
                Arguments.of(Named.of("5 ms, and a tenth 2 s", FAST.mixedWith(0.1, SLOW)), 64, 313),
                Arguments.of(Named.of("5 ms, and half 2 s", FAST.mixedWith(0.5, SLOW)), 200, 200));
    }

    @ParameterizedTest
    @MethodSource("upstreams")
    void fromAColdStartAtSeventyPercent(Work work, int workers, int capacity) {
        assertNothingIsShed(workers, run -> run.offer("a", 0.7 * capacity, work, 0, 40));
    }

    @ParameterizedTest
    @MethodSource("upstreams")
    void whenTrafficTriples(Work work, int workers, int capacity) {
        assertNothingIsShed(
                workers, run -> run.offer("a", 0.25 * capacity, work, 0, 40).offer("b", 0.5 * capacity, work, 20, 40));
    }

    @Test
    void whenTrafficTurnsToASlowEndpoint() {
        assertNothingIsShed(AMPLE, run -> run.offer("a", 300, FAST, 0, 20).offer("a", 300, SLOW, 20, 40));
        assertNothingIsShed(AMPLE, run -> run.offer("a", 100, FAST, 0, 40).offer("b", 200, SLOW, 20, 40));
    }

    @Test
    void whenTheUpstreamPausesForTwoSeconds() {
        assertNothingIsShed(
                AMPLE,
                run -> run.offer("a", 300, Work.around(20), 0, 40)
                        .at(20, upstream -> upstream.workers = 0)
                        .at(22, upstream -> upstream.workers = AMPLE));
    }

    @Test
    void whenSomeRequestsHangWhateverTheLoad() {
        assertNothingIsShed(
                AMPLE,
                run -> run.offer("a", 300, Work.around(200), 0, 60).at(20, upstream -> {
                    upstream.failures = 0.3;
                    upstream.timeToFail = 10 * Simulation.SECOND;
                }));
    }

    @ParameterizedTest
    @ValueSource(longs = {Work.BROKEN, Work.CANCELLED, Work.LONG_POLL})
    void whenOneCallersRequestsFailOrAreLeftOrLinger(long kind) {
        for (Work work : List.of(Work.around(300), FAST.mixedWith(0.1, SLOW))) {
            for (int from : List.of(0, 20)) {
                // Finding out that refusals do not come from load can cost a few requests, once.
                assertShedUnder(
                        0.005, AMPLE, run -> run.offer("a", 20, work, 0, 90).offer("b", 50, random -> kind, from, 90));
            }
        }
    }

    @Test
    void whenTheUpstreamIsBackAfterAnOutage() {
        Simulation run = new Simulation(1, 3, AMPLE)
                .offer("a", 300, Work.around(200), 0, 40)
                .at(20, upstream -> upstream.failures = 1)
                .at(25, upstream -> upstream.failures = 0)
                .run();

        assertThat(run.between(27, 40)).allMatch(outcome -> outcome.fate() != Fate.SHED);
    }

    private static void assertNothingIsShed(int workers, UnaryOperator<Simulation> traffic) {
        assertShedUnder(0.001, workers, traffic);
    }

    private static void assertShedUnder(double share, int workers, UnaryOperator<Simulation> traffic) {
        for (int seed = 0; seed < 4; seed++) {
            Simulation run = new Simulation(seed, seed % 2 == 0 ? 1 : 3, workers);
            run.patience = 60 * Simulation.SECOND;

            assertThat(traffic.apply(run).run().share(Fate.SHED))
                    .as("seed " + seed)
                    .isLessThan(share);
        }
    }
}
