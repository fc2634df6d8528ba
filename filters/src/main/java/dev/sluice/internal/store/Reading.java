package dev.sluice.internal.store;

import dev.sluice.internal.algorithm.CounterState;

/**
 * A counter as an operation left it.
 *
 * @param resetMicros how long until all of its quota is back
 * @param moreMicros how long until more of it remains
 * @param waitMicros how long until the charge fits; 0 if it did
 * @param delayMicros how long the request has to wait for its turn in a queue
 */
public record Reading(long remaining, long resetMicros, long moreMicros, long waitMicros, long delayMicros) {

    static Reading of(CounterState state, long waitMicros, long delayMicros) {
        return new Reading(state.remaining(), state.resetIn(), state.moreIn(), waitMicros, delayMicros);
    }

    public boolean isExceeded() {
        return waitMicros > 0;
    }
}
