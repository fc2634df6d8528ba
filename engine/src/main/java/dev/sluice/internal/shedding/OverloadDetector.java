package dev.sluice.internal.shedding;

import java.util.stream.LongStream;

/**
 * Watches an upstream that seems healthy.
 *
 * <p>It allows about twice the concurrency that the upstream has been seen to need. That holds a surge back until its first
 * answers are in, since an upstream that queues a second of tenfold traffic is lost for ten. When a request has waited as
 * long as it may, the upstream is judged. Unless it is clearly overloaded, the allowance widens and the request goes on.
 */
final class OverloadDetector {

    private static final double FIRST_ALLOWANCE = 24;
    private static final double SPARE_PLACES = 8;
    private static final double WIDENING = 1.5;

    /** So much queueing is always allowed. It may be no more than a busy gateway's own lag. */
    private static final double HARMLESS_DELAY = 20_000;

    /** Latencies that differ by less count as equal. */
    private static final double NOISE = 5_000;

    /** How slowly a peak is forgotten, and how slowly a rate of arrivals becomes the usual one. */
    private static final double PEAK_MEMORY = 30_000_000;

    private static final double RATE_MEMORY = 5_000_000;

    private static final int RECENT_ANSWERS = 32;
    private static final int ANSWERS_OF_A_STEP = 16;

    /**
     * The upstream at one widening of the allowance.
     *
     * @param rises for how many steps in a row latency has risen and throughput has not
     */
    private record Step(long time, long answers, long latency, double throughput, int rises) {}

    private final Baseline baseline;
    private final long[] recent = new long[RECENT_ANSWERS];
    private long answers;
    private Step step = new Step(0, 0, 0, 0, 0);
    private double widened = FIRST_ALLOWANCE;
    private double peakThroughput;
    private double arrivalRate;
    private double usualArrivalRate;

    OverloadDetector(Baseline baseline) {
        this.baseline = baseline;
    }

    double allowance() {
        return Math.max(widened, proven());
    }

    /** How far others may go over the allowance while one party's burst waits. */
    double reserve() {
        return SPARE_PLACES + allowance() / 4;
    }

    double peakThroughput() {
        return peakThroughput;
    }

    /** While requests wait, each prompt answer makes room for more. */
    void add(Sample sample, boolean othersWait) {
        if (sample.isAnswer()) {
            recent[(int) (answers++ % RECENT_ANSWERS)] = sample.latency();
            if (othersWait && sample.latency() <= baseline.median() && allowance() < 3 * proven()) {
                widened = allowance() + 2;
            }
        }
    }

    void add(Round round) {
        double kept = Math.exp(-round.length() / PEAK_MEMORY);
        widened *= kept;
        peakThroughput = Math.max(peakThroughput * kept, (peakThroughput + round.throughput()) / 2);
        arrivalRate = round.arrivalRate();
        usualArrivalRate += (arrivalRate - usualArrivalRate) * (1 - Math.exp(-round.length() / RATE_MEMORY));
    }

    /**
     * Judges the upstream when a request can wait no longer. True if it is overloaded; otherwise the allowance widens.
     *
     * @param waitingRate how fast the waiting requests have arrived, which a round may not tell yet
     */
    boolean judge(double waitingRate, long now) {
        if (answers - step.answers() >= ANSWERS_OF_A_STEP) {
            step = stepAfter(step, now);
        }
        Latencies usual = baseline.latencies();
        boolean isSurge = Math.max(arrivalRate, waitingRate) > 1.5 * usualArrivalRate;
        boolean onlyGetsSlower = step.rises() >= 2 && step.latency() > 2 * baseline.median();
        if (usual != null && (onlyGetsSlower || (isSurge && areAllDelayed(usual)))) {
            return true;
        }
        widened = allowance() * WIDENING;
        return false;
    }

    private double proven() {
        return SPARE_PLACES + peakThroughput * (2 * baseline.cost() + HARMLESS_DELAY);
    }

    private Step stepAfter(Step last, long now) {
        long median = latestFirst().limit(ANSWERS_OF_A_STEP).sorted().toArray()[ANSWERS_OF_A_STEP / 2];
        double throughput = (double) (answers - last.answers()) / (now - last.time() + 1);
        boolean rises = median > 1.25 * last.latency() + NOISE && throughput < 1.25 * last.throughput();
        return new Step(now, answers, median, throughput, rises ? last.rises() + 1 : 0);
    }

    /**
     * Whether even the fastest of the latest answers is too slow for chance. A queue delays them all, where a shift to slow
     * endpoints leaves some fast. A delay that the allowance cannot have caused means such a shift too.
     */
    private boolean areAllDelayed(Latencies usual) {
        double longestCaused = 200_000 + 8 * usual.cost();
        long[] latest = latestFirst()
                .filter(latency -> latency < longestCaused + Sample.MIN_LONG_POLL)
                .toArray();
        long fastest = Long.MAX_VALUE;
        for (int count = 1; count <= latest.length; count++) {
            fastest = Math.min(fastest, latest[count - 1]);
            if (count >= 6 && fastest < longestCaused && usual.chanceOf(count, fastest / 1.1 - NOISE) < 1e-4) {
                return true;
            }
        }
        return false;
    }

    private LongStream latestFirst() {
        return LongStream.rangeClosed(1, Math.min(answers, RECENT_ANSWERS))
                .map(back -> recent[(int) ((answers - back) % RECENT_ANSWERS)]);
    }
}
