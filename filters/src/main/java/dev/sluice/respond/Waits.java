package dev.sluice.respond;

import dev.sluice.decide.Standing;
import dev.sluice.store.Reading;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Waits, in the whole seconds that clients are told. */
final class Waits {

    /** Node's timers overflow above 2,147,483 seconds and fire at once, so no header asks for more than this. */
    private static final long LONGEST_TOLD = TimeUnit.SECONDS.toMicros(2_000_000);

    private static final Comparator<Standing> BINDING = Comparator.comparingLong(
                    (Standing standing) -> standing.reading().waitMicros())
            .thenComparingLong(standing -> -standing.reading().remaining()
                    / Math.max(1, standing.charge().cost()))
            .thenComparingLong(standing -> standing.reading().resetMicros());

    private Waits() {}

    /** The limit with the longest wait or, if none refuses, the fewest requests left. */
    static Standing binding(List<Standing> standings) {
        return Collections.max(standings, BINDING);
    }

    /** Until the request would fit if the limit refuses it, else until all of the quota is back. */
    static long toldMicros(Standing standing) {
        Reading reading = standing.reading();
        return reading.refuses() ? Math.min(reading.waitMicros(), LONGEST_TOLD) : reading.resetMicros();
    }

    static long seconds(long micros) {
        return -Math.floorDiv(-micros, 1_000_000);
    }
}
