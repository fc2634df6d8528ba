package dev.sluice.internal.shedding;

import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The requests that an upstream has. One that has outstayed its lease, and that a later one has overtaken, is not waiting in
 * the upstream's queue. It is a slow upload, a long poll or a hang, and gives its place up. Otherwise a few of those could
 * keep everybody else out.
 */
final class InFlightSet {

    /** The oldest come first. */
    private final Set<Slot> held = new LinkedHashSet<>();

    private int inFlight;
    private long lastSent;
    private long latestSentOfAnswered = Long.MIN_VALUE;

    int held() {
        return held.size();
    }

    int inFlight() {
        return inFlight;
    }

    long lastSent() {
        return lastSent;
    }

    void add(Slot slot) {
        held.add(slot);
        inFlight++;
        lastSent = slot.since;
    }

    /** False if it had given its place up. */
    boolean remove(Slot slot, boolean isAnswered) {
        inFlight--;
        latestSentOfAnswered = isAnswered ? Math.max(latestSentOfAnswered, slot.since) : latestSentOfAnswered;
        return held.remove(slot);
    }

    void endLeasesFromBefore(long time) {
        Iterator<Slot> oldestFirst = held.iterator();
        while (oldestFirst.hasNext() && oldestFirst.next().since < Math.min(time, latestSentOfAnswered)) {
            oldestFirst.remove();
        }
    }
}
