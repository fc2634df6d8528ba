package dev.sluice.internal.limiter;

import java.security.SecureRandom;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Thousands of fresh seeds of the simulations. {@code bin/drills} runs it. */
class SimulationDrill {

    @Test
    @Timeout(value = 30, unit = TimeUnit.MINUTES)
    void theInvariantsHold() {
        long first = new SecureRandom().nextInt(Integer.MAX_VALUE);
        System.out.println("DRILL simulation from seed " + first);

        LimiterSimulation.runSeeds(first, 10_000);
    }

    @Test
    @Timeout(value = 30, unit = TimeUnit.MINUTES)
    void theBillsAddUp() {
        long first = new SecureRandom().nextInt(Integer.MAX_VALUE);
        System.out.println("DRILL simulation of bills from seed " + first);
        BillSimulation.runSeeds(first, 2000);
    }

    @Test
    @Timeout(value = 30, unit = TimeUnit.MINUTES)
    void requestsAndWorkersSpendExactly() {
        long first = new SecureRandom().nextInt(Integer.MAX_VALUE);
        System.out.println("DRILL simulation of workers from seed " + first);
        WorkerSimulation.runSeeds(first, 2000);
    }
}
