package dev.sluice.internal.shedding;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.shedding.Simulation.Fate;
import dev.sluice.internal.shedding.Simulation.Work;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the limiter makes of an upstream that is offered more than it can serve. */
@Tag("slow")
class OverloadTest {

    /** A flood lasts a minute, or as many as {@code -Dminutes} says. */
    private static final int FLOOD_ENDS = 10 + 60 * Integer.getInteger("minutes", 1);

    /** The mean latency in milliseconds, the workers and the replicas. */
    static Stream<Arguments> upstreams() {
        return Stream.of(1, 3)
                .flatMap(replicas -> Stream.of(
                        Arguments.of(5, 2, replicas), Arguments.of(50, 8, replicas), Arguments.of(200, 32, replicas)));
    }

    @ParameterizedTest
    @MethodSource("upstreams")
    void aFloodOfThreeTimesTheCapacity(int millis, int workers, int replicas) {
        flood(millis, workers, replicas, 3);
    }

    @ParameterizedTest
    @MethodSource("upstreams")
    void aFloodOfTenTimesTheCapacity(int millis, int workers, int replicas) {
        flood(millis, workers, replicas, 10);
    }

    private static void flood(int millis, int workers, int replicas, int times) {
        double capacity = workers * 1000.0 / millis;
        Work work = Work.around(millis);

        Simulation run = new Simulation(1, replicas, workers)
                .offer("higher", capacity / 3, work, 0, FLOOD_ENDS)
                .offer("light", capacity / 20, work, 0, FLOOD_ENDS)
                .offer("flooder", capacity * 0.3, work, 0, 10)
                .offer("flooder", capacity * (times - 0.38), work, 10, FLOOD_ENDS)
                .run();

        assertThat(run.usefulWorkers(10, 70)).as("the first minute").isGreaterThan(0.95 * workers);
        assertThat(run.usefulWorkers(FLOOD_ENDS - 30, FLOOD_ENDS)).as("the end").isGreaterThan(0.95 * workers);
        assertThat(run.share(Fate.SERVED, "higher"::equals)).isGreaterThan(0.99);
        assertThat(run.share(Fate.SERVED, "light"::equals)).isGreaterThan(0.95);
        assertThat(run.share(Fate.LATE)).isLessThan(0.001);
        long[] admitted = run.between(10, FLOOD_ENDS)
                .filter(outcome -> outcome.fate() != Fate.SHED)
                .mapToLong(Simulation.Outcome::latency)
                .sorted()
                .toArray();
        assertThat(admitted[admitted.length * 99 / 100]).isLessThan(5000L * millis + Simulation.MAX_WAIT);
    }

    @ParameterizedTest
    @MethodSource("upstreams")
    void itFollowsTheWorkersAsTheyHalveAndReturn(int millis, int workers, int replicas) {
        for (double load : new double[] {0.7, 3}) {
            Simulation run = offered(millis, workers, replicas, load)
                    .at(30, upstream -> upstream.workers = workers / 2)
                    .at(60, upstream -> upstream.workers = workers)
                    .run();

            assertThat(run.usefulWorkers(40, 60)).isGreaterThan(0.9 * workers / 2);
            assertThat(run.usefulWorkers(70, 90)).isGreaterThan(0.9 * workers * Math.min(load, 1));
        }
    }

    @ParameterizedTest
    @MethodSource("upstreams")
    void itFollowsAnUpstreamThatGetsTwiceAsSlowAndRecovers(int millis, int workers, int replicas) {
        Simulation run = offered(millis, workers, replicas, 3)
                .at(30, upstream -> upstream.slowdown = 2)
                .at(60, upstream -> upstream.slowdown = 1)
                .run();

        assertThat(run.usefulWorkers(40, 60)).isGreaterThan(0.9 * workers / 2);
        assertThat(run.usefulWorkers(70, 90)).isGreaterThan(0.9 * workers);
    }

    @ParameterizedTest
    @MethodSource("upstreams")
    void itFindsAnOverloadThatIsSlightOrThereFromTheStart(int millis, int workers, int replicas) {
        Simulation slight = offered(millis, workers, replicas, 1.1).run();
        Simulation cold = new Simulation(1, replicas, workers)
                .offer("flooder", workers * 5000.0 / millis, Work.around(millis), 0, 60)
                .run();

        assertThat(slight.usefulWorkers(30, 90)).isGreaterThan(0.9 * workers);
        assertThat(cold.usefulWorkers(20, 60)).isGreaterThan(0.9 * workers);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3})
    void cheapAndCostlyRequestsShareTheUpstreamsTime(int replicas) {
        Simulation run = new Simulation(1, replicas, 16)
                .offer("cheap", 100, Work.around(20), 0, 10)
                .offer("cheap", 1500, Work.around(20), 10, 70)
                .offer("costly", 300, Work.around(200), 10, 70)
                .run();

        assertThat(run.usefulWorkers(20, 70, "cheap"::equals)).isBetween(6.0, 10.0);
        assertThat(run.usefulWorkers(20, 70, "costly"::equals)).isBetween(6.0, 10.0);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3})
    void aFloodOfCostlyRequestsNeitherStarvesCheapOnesNorIdlesTheUpstream(int replicas) {
        Simulation run = new Simulation(1, replicas, 32)
                .offer("higher", 300, Work.around(5), 0, 90)
                .offer("flooder", 500, Work.around(200), 20, 90)
                .run();

        assertThat(run.share(Fate.SERVED, "higher"::equals)).isGreaterThan(0.99);
        assertThat(run.usefulWorkers(50, 90)).isGreaterThan(0.9 * 32);
    }

    @Test
    void aFastUpstreamStaysBusyWhileTheGatewayPauses() {
        Simulation run =
                offered(5, 2, 1, 3).at(0, gateway -> gateway.pause = 20_000).run();

        assertThat(run.usefulWorkers(20, 90)).isGreaterThan(0.99 * 2);
    }

    @Test
    void aCrowdOfWhichEachCallsOnceIsAnsweredInTime() {
        Simulation run = new Simulation(1, 3, 8)
                .offer("crowd", 100, Work.around(50), 0, 10)
                .offer("crowd", 800, Work.around(50), 10, 70)
                .run();

        assertThat(run.usefulWorkers(10, 70)).isGreaterThan(0.95 * 8);
    }

    @Test
    void answersFromACacheDoNotHideTheQueueBehindIt() {
        Work work = Work.around(50).mixedWith(0.6, random -> Work.CACHED);
        Simulation run = new Simulation(1, 1, 8)
                .offer("flooder", 280, work, 0, 20)
                .offer("flooder", 1200, work, 20, 80)
                .run();

        assertThat(run.usefulWorkers(30, 80)).isGreaterThan(0.9 * 8);
    }

    @Test
    void anUpstreamThatRefusesByItselfIsSparedThatAndSharedFairly() {
        Simulation run = new Simulation(1, 1, 32)
                .at(0, upstream -> upstream.longestBacklog = 8)
                .offer("higher", 53, Work.around(200), 0, 80)
                .offer("flooder", 480, Work.around(200), 10, 80)
                .run();

        assertThat(run.usefulWorkers(10, 80)).isGreaterThan(0.9 * 32);
        assertThat(run.share(Fate.FAILED)).as("70% without a limiter").isLessThan(0.1);
        assertThat(run.share(Fate.SERVED, "higher"::equals))
                .as("30% without a limiter")
                .isGreaterThan(0.9);
    }

    @Test
    void neitherLongPollsNorABrokenEndpointUpsetIt() {
        for (int seed = 0; seed < 6; seed++) {
            Simulation run = new Simulation(seed, 1, 10)
                    .offer("higher", 100, Work.around(20), 0, 80)
                    .offer("poller", 1, random -> Work.LONG_POLL, 0, 80)
                    .offer("retrier", 100, random -> Work.BROKEN, 50, 80)
                    .offer("flooder", 1500, Work.around(20), 30, 80)
                    .run();

            assertThat(run.usefulWorkers(40, 80)).isGreaterThan(9);
            assertThat(run.share(Fate.SERVED, "higher"::equals)).isGreaterThan(0.99);
        }
    }

    @Test
    void whenTheFloodEndsSoDoesTheOverload() {
        Simulation run = new Simulation(1, 3, 8)
                .offer("light", 100, Work.around(50), 0, 60)
                .offer("flooder", 800, Work.around(50), 10, 30)
                .run();

        assertThat(run.between(10, 30)).anyMatch(outcome -> outcome.fate() == Fate.SHED);
        assertThat(run.between(31, 60)).allMatch(outcome -> outcome.fate() == Fate.SERVED);
        assertThat(run.status()).allMatch(status -> !status.overloaded() && status.inFlight() + status.waiting() == 0);
    }

    /** Ten seconds at 70% of the capacity, and then eighty at this multiple of it. */
    private static Simulation offered(int millis, int workers, int replicas, double load) {
        double capacity = workers * 1000.0 / millis;
        return new Simulation(1, replicas, workers)
                .offer("flooder", 0.7 * capacity, Work.around(millis), 0, 10)
                .offer("flooder", load * capacity, Work.around(millis), 10, 90);
    }
}
