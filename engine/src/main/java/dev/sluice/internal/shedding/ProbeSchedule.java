package dev.sluice.internal.shedding;

import java.util.function.LongUnaryOperator;

/**
 * When to probe. One replica alone cannot empty a queue that the others keep full, so all start their probes at the same
 * instants of a clock that they share.
 */
final class ProbeSchedule {

    private static final long MIN_CYCLE = 4_000_000;
    private static final long MIN_PROBE = 100_000;

    private static final int CYCLES_BETWEEN_REQUIRED = 8;

    private final LongUnaryOperator sharedTime;
    private long start = Long.MIN_VALUE / 2;
    private long end = start;
    private long next;
    private boolean isNextRequired;

    ProbeSchedule(LongUnaryOperator sharedTime, long notBefore, double latency, double ofSlowRequests) {
        this.sharedTime = sharedTime;
        planFirstAfter(notBefore, latency, ofSlowRequests);
    }

    boolean isDue(long now) {
        return now >= next;
    }

    /** Whether the probe that is due is one that is made even if nothing has changed. */
    boolean isRequired() {
        return isNextRequired;
    }

    void begin(long now, double latency, double ofSlowRequests) {
        start = next;
        end = start + length(latency);
        planFirstAfter(Math.max(now, end), latency, ofSlowRequests);
    }

    boolean isProbing(long now) {
        return now < end;
    }

    /** Its last eighth is left out, since another replica's probe may have ended by then. */
    boolean isMeasuring(long now) {
        return now < end - (end - start) / 8;
    }

    private static long length(double latency) {
        return MIN_PROBE + (long) (2.5 * latency);
    }

    /** A slow upstream has longer cycles. They double, so that replicas which disagree still meet. */
    void planFirstAfter(long time, double latency, double ofSlowRequests) {
        long cycle = MIN_CYCLE;
        while (cycle < 1.5 * length(latency) + 2 * ofSlowRequests) {
            cycle *= 2;
        }
        long shared = sharedTime.applyAsLong(time);
        next = time + cycle - Math.floorMod(shared, cycle);
        isNextRequired = (Math.floorDiv(shared, cycle) + 1) % CYCLES_BETWEEN_REQUIRED == 0;
    }
}
