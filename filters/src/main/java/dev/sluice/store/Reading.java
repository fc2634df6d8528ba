package dev.sluice.store;

/**
 * A counter as a request left it.
 *
 * @param resetMicros how long until all of its quota is back
 * @param waitMicros how long until the charge fits; 0 if it did
 */
public record Reading(long remaining, long resetMicros, long waitMicros) {

    public boolean refuses() {
        return waitMicros > 0;
    }
}
