package dev.sluice.internal.shedding;

import org.jspecify.annotations.Nullable;

/** The usual latencies of a healthy upstream. It keeps the best cohort for a minute, or a slow rise would pass as usual. */
final class Baseline {

    private static final long KEPT = 60_000_000;

    /** The first cohort is small, so that there is a baseline soon. Each is twice the size of the one before. */
    private static final int FIRST_SIZE = 16;

    /** A cohort takes in requests for so long, and then waits as long for them. */
    private static final long COHORT_MICROS = 10_000_000;

    private @Nullable Cohort cohort;
    private @Nullable Latencies best;
    private long bestSince;
    private int size = FIRST_SIZE;

    /** Null until the first cohort has been answered. */
    @Nullable
    Latencies latencies() {
        return best;
    }

    /** The upstream's usual time for each answer; zero while that is unknown. */
    double cost() {
        return best == null ? 0 : best.cost();
    }

    long median() {
        return best == null ? 0 : best.median();
    }

    void noteSent(long now) {
        if (cohort == null) {
            cohort = new Cohort(now, size);
        } else if (cohort.age(now) > COHORT_MICROS) {
            cohort.close();
        }
        cohort.noteSent(now);
    }

    void add(Sample sample) {
        if (cohort == null) {
            return;
        }
        cohort.add(sample.isAnswer() ? sample : sample.as(SlotResult.IRRELEVANT));
        if (cohort.isComplete(sample.end()) || cohort.age(sample.end()) > 2 * COHORT_MICROS) {
            Latencies next = cohort.latencies();
            if (next != null && (best == null || sample.end() - bestSince > KEPT || isBetter(next, best))) {
                best = next;
                bestSince = sample.end();
            }
            cohort = null;
            size = Math.min(2 * size, Cohort.MAX_SIZE);
        }
    }

    /** Goes on after an overload, which has spoilt what was being measured. */
    void resume(long now) {
        cohort = null;
        bestSince = now;
    }

    /** Many more answers give a truer picture, unless they are clearly slower. */
    private static boolean isBetter(Latencies next, Latencies best) {
        boolean hasManyMore = next.count() > 1.5 * best.count();
        boolean hasFarFewer = next.count() <= 0.5 * best.count();
        boolean isClearlySlower = best.chanceOf(1, next.median() / 1.1) <= 0.2;
        return hasManyMore ? !isClearlySlower : !hasFarFewer && next.median() < best.median();
    }
}
