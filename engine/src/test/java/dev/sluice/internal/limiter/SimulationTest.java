package dev.sluice.internal.limiter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HashSet;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Fixed seeds of the simulation. {@code -Dseed} chooses the first, and {@code -Dseeds} how many. */
class SimulationTest {

    @Test
    void theInvariantsHold() {
        LimiterSimulation.runSeeds(Long.getLong("seed", 0), Integer.getInteger("seeds", 100));
    }

    @Test
    void theBillsAddUp() {
        BillSimulation.runSeeds(Long.getLong("seed", 0), Integer.getInteger("seeds", 20));
    }

    @Test
    void anEventArrivesAfterALongBackoff() {
        BillSimulation.runSeeds(1942601226, 1);
    }

    @Test
    void noLevelIsOverspentByMoreThanACallAndARefusalSpendsNothing() {
        Set<String> refusing = new HashSet<>();
        LongStream.iterate(Long.getLong("seed", 0), seed -> seed + 1)
                .limit(Integer.getInteger("seeds", 30))
                .forEach(seed -> assertThatCode(() -> refusing.addAll(new LevelsSimulation(seed).run()))
                        .as("-Dseed=" + seed)
                        .doesNotThrowAnyException());

        assertThat(refusing).containsExactlyInAnyOrder("credit", "team-budget", "key-budget", "key-calls");
    }

    @Test
    void requestsAndWorkersWaitForAVendorAndSpendAQuotaExactly() {
        assertThat(WorkerSimulation.runSeeds(Long.getLong("seed", 0), Integer.getInteger("seeds", 30)))
                .contains(
                        "admitted after a wait",
                        "refused after a wait",
                        "left",
                        "an action is Repeated",
                        "an action is Unavailable",
                        "renewed",
                        "settled again");
    }

    /** In these, a prompt answer follows two slow ones, a store answers while a call on a counter is still in doubt, and a large bucket's refund has to wait. */
    @ParameterizedTest
    @ValueSource(longs = {609537878, 609538608, 614})
    void theyHoldInRareRuns(long seed) {
        LimiterSimulation.runSeeds(seed, 1);
    }

    @Test
    void aSeedReplaysItsRun() {
        assertThat(new LimiterSimulation(1).run())
                .isEqualTo(new LimiterSimulation(1).run())
                .isNotEqualTo(new LimiterSimulation(2).run());
        assertThat(new BillSimulation(1).run()).isEqualTo(new BillSimulation(1).run());
    }

    @Test
    void anOddSeedRunsOnAClusterWithCrossSlotCalls() {
        LimiterSimulation simulation = new LimiterSimulation(1);

        simulation.run();

        assertThat(simulation.store.crossSlotCalls).isPositive();
    }

    @Test
    void aDroppedReceiptIsFound() {
        assertThatThrownBy(() -> LongStream.range(0, 100)
                        .mapToObj(LimiterSimulation::new)
                        .forEach(simulation -> {
                            simulation.store.dropsReceipts = true;
                            simulation.run();
                        }))
                .hasMessageFindingMatch("(calls|tokens|bucket) of");
    }
}
