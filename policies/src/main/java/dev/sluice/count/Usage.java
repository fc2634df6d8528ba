package dev.sluice.count;

/**
 * What one counter has used of a quota. It records what was used rather than what is left, so it stays true when the
 * quota's numbers change.
 */
public sealed interface Usage permits TokenBucket, FixedWindow {

    /** This usage at a later time and under the quota that holds then. An earlier time gives nothing back. */
    Usage at(long now, Quota quota);

    /** How long until {@code cost}, which is at most the capacity, fits; 0 if it does now. */
    long waitFor(long cost, long now);

    Usage plus(long cost);

    long remaining();

    /** How long until all of the quota is back. From then on the counter need not be kept. */
    long resetIn(long now);
}
