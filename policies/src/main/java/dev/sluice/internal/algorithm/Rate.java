package dev.sluice.internal.algorithm;

/** A count per period, such as 100 per minute. */
public record Rate(long count, Period period) {

    public static final long MAX_COUNT = 100_000_000_000_000L;

    /** The most that one request is believed to have used. */
    public static final long MAX_COST = 1_000_000_000_000L;

    public double perMicrosecond() {
        return (double) count / period.micros();
    }

    /** The rate in words, given what is counted in the singular. */
    public String inWords(String unit) {
        return count + " " + unit + (count == 1 ? "" : "s") + " per " + period.inWords();
    }
}
