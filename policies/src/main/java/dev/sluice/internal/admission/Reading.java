package dev.sluice.internal.admission;

import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Quota;

/**
 * A counter as an operation left it.
 *
 * @param debt how much more than its capacity it has used
 * @param resetMicros how long until all of its quota is back
 * @param moreMicros how long until more of it remains
 * @param waitMicros how long until the charge fits; 0 if it did
 * @param delayMicros how long the request has to wait for its turn in a queue
 */
public record Reading(long remaining, long debt, long resetMicros, long moreMicros, long waitMicros, long delayMicros) {

    /** Takes what remains as a balance, which is negative in debt. */
    public Reading(long balance, long resetMicros, long moreMicros, long waitMicros, long delayMicros) {
        this(Math.max(0, balance), Math.max(0, -balance), resetMicros, moreMicros, waitMicros, delayMicros);
    }

    public static Reading of(CounterState state, long waitMicros, long delayMicros) {
        return new Reading(state.remaining(), state.debt(), state.resetIn(), state.moreIn(), waitMicros, delayMicros);
    }

    /**
     * The reading for a charge that can never fit. No wait will help, but a client has to be told one, so it gets a
     * whole period.
     */
    public static Reading neverFitting(Quota quota) {
        long period = quota.period().micros();
        return new Reading(0, period, period, period, 0);
    }

    public long balance() {
        return remaining - debt;
    }

    public boolean isExceeded() {
        return waitMicros > 0;
    }
}
