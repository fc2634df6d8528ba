package dev.sluice.store;

/**
 * A counter as an operation left it.
 *
 * @param resetMicros how long until all of its quota is back
 * @param waitMicros how long until the charge fits; 0 if it did
 * @param delayMicros how long the request has to wait for its turn in a queue
 */
public record Reading(long remaining, long resetMicros, long waitMicros, long delayMicros) {

    public boolean isExceeded() {
        return waitMicros > 0;
    }
}
