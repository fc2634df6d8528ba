package dev.sluice.internal.limiter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Fixed seeds of the simulation. {@code -Dseed} chooses the first, and {@code -Dseeds} how many. */
class SimulationTest {

    @Test
    void theInvariantsHold() {
        LimiterSimulation.runSeeds(Long.getLong("seed", 0), Integer.getInteger("seeds", 100));
    }

    @Test
    void aSeedReplaysItsRun() {
        assertThat(new LimiterSimulation(1).run())
                .isEqualTo(new LimiterSimulation(1).run())
                .isNotEqualTo(new LimiterSimulation(2).run());
    }

    @Test
    void aDroppedReceiptIsFound() {
        assertThatThrownBy(() -> LongStream.range(0, 100)
                        .mapToObj(LimiterSimulation::new)
                        .forEach(simulation -> {
                            simulation.store.dropsReceipts = true;
                            simulation.run();
                        }))
                .hasMessageFindingMatch("(calls|tokens) of");
    }
}
