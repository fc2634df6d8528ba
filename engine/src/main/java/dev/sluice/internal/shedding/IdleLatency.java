package dev.sluice.internal.shedding;

import org.jspecify.annotations.Nullable;

/** The upstream's time for each answer when it has no queue, as probes measure it. */
final class IdleLatency {

    private double estimate;
    private boolean isMeasured;
    private boolean isSettled;
    private double slowRequests;
    private boolean isInDoubt;
    private @Nullable Cohort cohort;

    IdleLatency(double estimate, double slowRequests) {
        this.estimate = estimate;
        this.slowRequests = slowRequests;
    }

    double estimate() {
        return estimate;
    }

    /** The {@linkplain Latencies#weightedMean latency of the slow requests}. */
    double ofSlowRequests() {
        return slowRequests;
    }

    /** Whether the latest probe may have left a queue standing, so that the next has to go deeper. */
    boolean isInDoubt() {
        return isInDoubt;
    }

    /** Whether the latest probe has borne the estimate out, with enough answers to be sure. */
    boolean isSettled() {
        return isSettled;
    }

    /** Notes a request that is sent while a probe has emptied the upstream's queue. */
    void measure(long now) {
        if (cohort == null) {
            cohort = new Cohort(now, Cohort.MAX_SIZE);
        }
        cohort.noteSent(now);
    }

    void add(Sample sample) {
        if (cohort != null) {
            cohort.add(sample);
        }
    }

    /**
     * Learns from the probe that has ended, once its requests have ended too. True if it has learnt something.
     *
     * @param cannotWait whether to make do with the requests that have ended so far
     * @param throughputFell whether the upstream does less than at the probe before
     */
    boolean learn(long now, boolean cannotWait, boolean throughputFell) {
        Cohort probed = cohort;
        if (probed == null) {
            return false;
        }
        probed.close();
        if (!probed.isComplete(now) && !cannotWait) {
            return false;
        }
        cohort = null;
        Latencies measured = probed.latencies();
        if (measured != null) {
            learn(measured, (throughputFell || !isMeasured) && !probed.hasManyUnanswered());
        }
        return measured != null;
    }

    /** An upstream that has become slower does less. Without that sign a rise needs a second probe, or the limit could creep. */
    private void learn(Latencies measured, boolean believesARise) {
        // A few answers may have missed the slow requests, so the spread that is known counts too.
        double knownSpread = Math.sqrt(estimate * Math.max(0, slowRequests - estimate));
        double error = Math.max(measured.error(), knownSpread / Math.sqrt(measured.count()));
        double gap = measured.cost() - estimate;
        boolean isClear = Math.abs(gap) > 0.1 * estimate + 2 * error;
        boolean isHeldBack = isClear && gap > 0 && !believesARise && !isInDoubt;
        isInDoubt = isHeldBack || (isClear && gap < 0);
        if (!isHeldBack) {
            // The further the gap is beyond chance, the more of it counts.
            double weight = Math.max(0.25, gap * gap / (gap * gap + 4 * error * error + 1));
            estimate += weight * gap;
            slowRequests += weight * (measured.weightedMean() - slowRequests);
        }
        isMeasured = true;
        isSettled = Math.abs(gap) + error < 0.2 * estimate;
    }
}
