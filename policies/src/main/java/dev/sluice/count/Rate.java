package dev.sluice.count;

/** A count per period, such as 100 per minute. */
public record Rate(long count, Period period) {

    public static final long LARGEST_COUNT = 1_000_000_000_000L;

    public double perMicrosecond() {
        return (double) count / period.micros();
    }

    public String inWords() {
        return count + (count == 1 ? " request per " : " requests per ") + period.inWords();
    }
}
