package dev.sluice.internal.algorithm;

import java.util.stream.LongStream;

/**
 * What one counter has used of a quota. It records what was used rather than what is left, so it stays true when the
 * quota's numbers change.
 */
sealed interface Usage permits TokenBucket, FixedWindow, SlidingWindow {

    /** The most that can be used. It is twice the largest count, which is still below the 2^48 that Lua stores. */
    long MAX_USED = 2 * Rate.MAX_COUNT;

    /** This usage at a later time and under the quota that holds then. An earlier time gives nothing back. */
    Usage at(long now, Quota quota);

    /** What is used, which is more than the capacity if the counter is in debt. */
    long used(long now);

    /** How long until {@code amount}, which is from 1 to all that is used, has come back. */
    long timeToFree(long amount, long now);

    Usage plus(long cost, long now);

    /** Gives back part of a charge, unless time has already done so. A window also takes a negative amount. */
    Usage minus(long amount, long chargedAt);

    /** All of its state, in the order in which {@link CounterCodec} reads it. */
    LongStream numbers();

    /** What a monthly quota used in the month before. */
    default long lastMonth() {
        return 0;
    }

    /** How long it has to be kept for that, beyond its reset. */
    default long keepFor(long now) {
        return 0;
    }

    /** Roughly how much memory it takes, where 1 is a counter without a list. */
    default int weight() {
        return 1;
    }
}
