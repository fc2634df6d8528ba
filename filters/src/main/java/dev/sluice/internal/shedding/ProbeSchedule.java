package dev.sluice.internal.shedding;

import java.util.function.LongUnaryOperator;

/**
 * When to probe. One replica alone cannot empty a queue that the others keep full, so all start their probes at the same
 * instants of a clock that they share.
 */
final class ProbeSchedule {

    private static final long SHORTEST_CYCLE = 4_000_000;
    private static final long SHORTEST_PROBE = 100_000;

    private final LongUnaryOperator sharedTime;
    private long start = Long.MIN_VALUE / 2;
    private long end = start;
    private long next;

    ProbeSchedule(LongUnaryOperator sharedTime, long notBefore, double latency, double ofSlowRequests) {
        this.sharedTime = sharedTime;
        this.next = firstAfter(notBefore, latency, ofSlowRequests);
    }

    boolean isDue(long now) {
        return now >= next;
    }

    void begin(long now, double latency, double ofSlowRequests) {
        start = next;
        end = start + length(latency);
        next = firstAfter(Math.max(now, end), latency, ofSlowRequests);
    }

    boolean isProbing(long now) {
        return now < end;
    }

    /** Its last eighth is left out, since another replica's probe may have ended by then. */
    boolean isMeasuring(long now) {
        return now < end - (end - start) / 8;
    }

    private static long length(double latency) {
        return SHORTEST_PROBE + (long) (2.5 * latency);
    }

    /** A slow upstream has longer cycles. They double, so that replicas which disagree still meet. */
    private long firstAfter(long time, double latency, double ofSlowRequests) {
        long cycle = SHORTEST_CYCLE;
        while (cycle < 1.5 * length(latency) + 2 * ofSlowRequests) {
            cycle *= 2;
        }
        return time + cycle - Math.floorMod(sharedTime.applyAsLong(time), cycle);
    }
}
