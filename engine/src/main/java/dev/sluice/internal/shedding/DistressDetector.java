package dev.sluice.internal.shedding;

/**
 * Tells whether an upstream's failures come from its load. Often they do not: an endpoint is broken, or clients are
 * impatient, and holding the others back would only add to the harm.
 */
final class DistressDetector {

    private static final long MIN_DISTRESS_MICROS = 500_000;

    /** For so long, unusually slow answers explain the timeouts that follow them. */
    private static final long RECENTLY = 3_000_000;

    private static final int ENOUGH_TO_KNOW_THE_SLOWEST = 48;

    /** How slowly a concurrency becomes the usual one. */
    private static final double MEMORY = 5_000_000;

    private final Baseline baseline;
    private double usualConcurrency;
    private long watchedFor;
    private int slowAnswers;
    private long sinceSlowAnswers = RECENTLY;
    private long distressedFor;
    private int distressedRounds;

    DistressDetector(Baseline baseline) {
        this.baseline = baseline;
    }

    double usualConcurrency() {
        return usualConcurrency;
    }

    boolean sawSlowAnswers() {
        return sinceSlowAnswers < RECENTLY;
    }

    void add(Sample sample) {
        Latencies usual = baseline.latencies();
        if (usual != null && usual.count() >= ENOUGH_TO_KNOW_THE_SLOWEST && sample.isAnswer()) {
            slowAnswers += sample.latency() > 2 * usual.slowest() ? 1 : 0;
        }
    }

    /** Takes the round that those samples were of. True if the upstream has been in distress for long enough. */
    boolean isDistressedAfter(Round round) {
        sinceSlowAnswers =
                slowAnswers > 3 && 25 * slowAnswers > round.answers() ? 0 : sinceSlowAnswers + round.length();
        slowAnswers = 0;
        boolean hasMoreWork = watchedFor > MEMORY
                && round.usefulConcurrency() > 1.25 * usualConcurrency + Math.sqrt(usualConcurrency) / 2;
        boolean looksLikeLoad = round.failsByRefusing() ? hasMoreWork : sawSlowAnswers() || round.answers() == 0;
        watchedFor += round.length();
        usualConcurrency += (round.usefulConcurrency() - usualConcurrency)
                * round.length()
                / Math.min((double) watchedFor, MEMORY + round.length());
        boolean isDistressed = round.hasManyFailures() && looksLikeLoad;
        distressedFor = isDistressed ? distressedFor + round.length() : 0;
        distressedRounds = isDistressed ? distressedRounds + 1 : 0;
        return distressedFor >= MIN_DISTRESS_MICROS && distressedRounds > 1;
    }
}
