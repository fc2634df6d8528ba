package dev.sluice.internal.shedding;

/**
 * Tells when an overload was a mistake. The limit is above the upstream's capacity, so an overloaded one shows a queue. One
 * that goes on answering as it does in health was never overloaded.
 */
final class FalseAlarmDetector {

    private static final long LONG_ENOUGH = 1_500_000;
    private static final int ENOUGH = 24;

    private long since;
    private int answers;
    private int prompt;
    private long time;
    private boolean hasShownAQueue;

    FalseAlarmDetector(long now, boolean hasShownAQueue) {
        this.hasShownAQueue = hasShownAQueue;
        this.since = now;
    }

    /** Takes an answer to a request that was sent while the limit was above the capacity. */
    boolean isFalseAlarmAfter(Sample answer, long usualMedian, double idleLatency) {
        answers++;
        prompt += answer.latency() <= usualMedian ? 1 : 0;
        time += answer.latency();
        if (answers < ENOUGH || answer.end() - since < LONG_ENOUGH) {
            return false;
        }
        hasShownAQueue |= 6 * prompt < answers;
        boolean isAsInHealth = !hasShownAQueue && 3 * prompt > answers && time < 1.15 * idleLatency * answers;
        since = answer.end();
        answers = 0;
        prompt = 0;
        time = 0;
        return isAsInHealth;
    }
}
