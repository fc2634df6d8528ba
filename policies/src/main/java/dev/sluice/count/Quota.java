package dev.sluice.count;

/**
 * The numbers of a limit: all that a store needs to know of it.
 *
 * @param capacity the most that can remain: a bucket's burst, a window's count
 */
public record Quota(Algorithm algorithm, Rate rate, long capacity) {

    public long count() {
        return rate.count();
    }

    public Period period() {
        return rate.period();
    }
}
