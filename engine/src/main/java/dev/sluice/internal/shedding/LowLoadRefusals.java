package dev.sluice.internal.shedding;

/** Counts the refusals of requests that were sent at a low concurrency. Load cannot have caused those. */
final class LowLoadRefusals {

    private static final double MANY = 6;

    /** So a few refusals among many answers never add up. */
    private static final double WEIGHT_OF_AN_ANSWER = 0.25;

    private double score;

    void add(Sample sample, double lowConcurrency) {
        if (sample.concurrency() <= lowConcurrency) {
            score = Math.max(0, score + (sample.isRefusal() ? 1 : -WEIGHT_OF_AN_ANSWER));
        }
    }

    /** True if there have been many. It then counts afresh. */
    boolean takeIfMany() {
        boolean areMany = score > MANY;
        score = areMany ? 0 : score;
        return areMany;
    }
}
