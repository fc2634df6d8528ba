package dev.sluice.internal.limiter;

import java.security.SecureRandom;
import org.junit.jupiter.api.Test;

/** 10,000 fresh seeds of the simulation. {@code bin/drills} runs it. */
class SimulationDrill {

    @Test
    void theInvariantsHold() {
        long first = new SecureRandom().nextInt(Integer.MAX_VALUE);
        System.out.println("DRILL simulation from seed " + first);

        LimiterSimulation.runSeeds(first, 10_000);
    }
}
