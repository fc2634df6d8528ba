package dev.sluice.internal.shedding;

import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The latencies of a cohort's answers. */
final class Latencies {

    private final long[] sorted;
    private final double cost;

    /** Takes the array for its own, and the time of all requests, answered or not. */
    Latencies(long[] answers, long timeOfAll) {
        Arrays.sort(answers);
        this.sorted = answers;
        this.cost = (double) timeOfAll / answers.length;
    }

    int count() {
        return sorted.length;
    }

    /** The upstream's time for each answer: their mean, and their share of the requests that got none. */
    double cost() {
        return cost;
    }

    /** How far that can be off by chance, as a standard error. */
    double error() {
        return Math.sqrt(sumOfSquares(cost)) / count();
    }

    long slowest() {
        return sorted[count() - 1];
    }

    long median() {
        return sorted[count() / 2];
    }

    /** The mean with each answer weighted by its time. In a mix of fast and slow ones it is that of the slow. */
    double weightedMean() {
        return sumOfSquares(0) / (cost * count() + 1);
    }

    /** The chance that so many more answers like these all take at least this long. The fewer these are, the less is ruled out. */
    double chanceOf(int more, double latency) {
        long asSlow = LongStream.of(sorted).filter(own -> own >= latency).count();
        return IntStream.rangeClosed(1, more)
                .mapToDouble(next -> (double) (asSlow + next) / (count() + next))
                .reduce(1, (a, b) -> a * b);
    }

    private double sumOfSquares(double centre) {
        return LongStream.of(sorted)
                .mapToDouble(latency -> (latency - centre) * (latency - centre))
                .sum();
    }
}
