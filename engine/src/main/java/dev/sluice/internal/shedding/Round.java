package dev.sluice.internal.shedding;

/** The requests that arrived or ended in one stretch of time. Rates are for a microsecond. */
final class Round {

    private static final long MIN_LENGTH = 100_000;
    private static final long LONG_ENOUGH_WITH_FEW = 1_000_000;
    private static final int ENOUGH = 16;

    private final long start;
    private long length = 1;
    private int arrivals;
    private int ended;
    private int answers;
    private int backloggedAnswers;
    private int failures;
    private int refusals;
    private long timeOfAll;
    private long timeOfAnswers;
    private long timeOfBackloggedAnswers;
    private boolean hasShed;

    Round(long start) {
        this.start = start;
    }

    void noteArrival() {
        arrivals++;
    }

    void noteShed() {
        hasShed = true;
    }

    void add(Sample sample) {
        length = Math.max(length, sample.end() - start);
        ended++;
        timeOfAll += sample.latency();
        if (sample.isAnswer()) {
            answers++;
            backloggedAnswers += sample.isBacklogged() ? 1 : 0;
            timeOfAnswers += sample.latency();
            timeOfBackloggedAnswers += sample.isBacklogged() ? sample.latency() : 0;
        } else if (sample.result() == SlotResult.FAILED) {
            failures++;
            refusals += sample.isRefusal() ? 1 : 0;
        }
    }

    /** Whether it is long enough to judge by, for an upstream of this latency. */
    boolean isOver(double latency) {
        return length >= Math.max(MIN_LENGTH, latency) && (ended >= ENOUGH || length >= LONG_ENOUGH_WITH_FEW + latency);
    }

    long start() {
        return start;
    }

    long length() {
        return length;
    }

    boolean hasShed() {
        return hasShed;
    }

    int answers() {
        return answers;
    }

    /** Whether a quarter of its requests failed, and more than a few. */
    boolean hasManyFailures() {
        return failures > 3 && 3 * failures >= answers;
    }

    boolean failsByRefusing() {
        return 2 * refusals > failures;
    }

    double arrivalRate() {
        return (double) arrivals / length;
    }

    double throughput() {
        return (double) answers / length;
    }

    double backloggedThroughput() {
        return (double) backloggedAnswers / length;
    }

    double meanLatency() {
        return (double) timeOfAll / Math.max(1, ended);
    }

    /** How many of the requests that it answered the upstream had on average. */
    double usefulConcurrency() {
        return (double) timeOfAnswers / length;
    }

    double meanLatencyOfBacklogged() {
        return (double) timeOfBackloggedAnswers / Math.max(1, backloggedAnswers);
    }

    /** How many requests the upstream had on average. */
    double concurrency() {
        return (double) timeOfAll / length;
    }
}
