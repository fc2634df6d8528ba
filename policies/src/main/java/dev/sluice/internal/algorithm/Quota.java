package dev.sluice.internal.algorithm;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * The numbers of a limit: all that a store needs to know of it.
 *
 * @param capacity the most that can remain: a bucket's burst, a window's count, a queue and the request that leaves it
 * @param slotMicros the length of a sliding window's slots; 0 for the other algorithms
 * @param blockMicros how long it keeps refusing once exceeded; 0 for only as long as it must
 * @param isStrict whether a sliding window's slot counts in full until its end has left the window. No period then has more than the count
 */
public record Quota(
        Algorithm algorithm, Rate rate, long capacity, long slotMicros, long blockMicros, Mode mode, boolean isStrict) {

    /** How long a request holds an in-flight slot or a reserve unless it renews it, as one on a dead replica cannot. */
    public static final Duration LEASE = Duration.ofSeconds(25);

    /** Counts what running requests have reserved of a counter. A reserve lapses with its lease, unless it is renewed. */
    public static final Quota RESERVES = new Quota(
            Algorithm.IN_FLIGHT,
            new Rate(Rate.MAX_COUNT, Period.of(LEASE)),
            Rate.MAX_COUNT,
            TimeUnit.SECONDS.toMicros(5),
            0,
            Mode.ENFORCE);

    /** Counts by the month, and never refuses. */
    public static final Quota METER = billed(Rate.MAX_COUNT, Period.MONTH, Mode.SOFT);

    /** The largest count of a sliding log or of requests in flight, which keep an entry for each request. */
    public static final int MAX_LIST_LENGTH = 10_000;

    public Quota(Algorithm algorithm, Rate rate, long capacity, long slotMicros, long blockMicros, Mode mode) {
        this(algorithm, rate, capacity, slotMicros, blockMicros, mode, false);
    }

    /** A sliding log, or with {@link Algorithm#IN_FLIGHT} leases of this length. */
    public static Quota log(Algorithm algorithm, long count, Duration period) {
        return new Quota(algorithm, new Rate(count, Period.of(period)), count, 0, 0, Mode.ENFORCE);
    }

    public static Quota bucket(long count, Duration period, long burst) {
        return new Quota(Algorithm.TOKEN_BUCKET, new Rate(count, Period.of(period)), burst, 0, 0, Mode.ENFORCE);
    }

    /** A quota for a month or a lifetime. */
    public static Quota billed(long count, Period period, Mode mode) {
        return new Quota(Algorithm.FIXED_WINDOW, new Rate(count, period), count, 0, 0, mode);
    }

    /** Hashes the numbers and the calendar, which tell tenants' quotas apart. Each charge needs this, and the record's own reads five objects. */
    @Override
    public int hashCode() {
        return Long.hashCode(31 * (31 * capacity + period().alignment().hashCode()) + count());
    }

    public long count() {
        return rate.count();
    }

    public Period period() {
        return rate.period();
    }

    /** The length of the period as a store counts by it. */
    public long windowMicros() {
        return period().micros() + (isStrict ? slotMicros : 0);
    }

    public boolean shadow() {
        return mode == Mode.SHADOW;
    }

    public boolean canRefuse() {
        return mode == Mode.ENFORCE;
    }

    /** Whether its windows start at midnight, and so depend on an {@link Alignment}. */
    public boolean followsTheCalendar() {
        return algorithm == Algorithm.FIXED_WINDOW && period().followsTheCalendar();
    }

    public Quota alignedTo(Alignment alignment) {
        return new Quota(
                algorithm,
                new Rate(count(), period().alignedTo(alignment)),
                capacity,
                slotMicros,
                blockMicros,
                mode,
                isStrict);
    }

    public boolean isInFlight() {
        return algorithm == Algorithm.IN_FLIGHT;
    }

    /** Whether it counts by the calendar month, and so keeps last month's count. */
    public boolean isMonthly() {
        return algorithm == Algorithm.FIXED_WINDOW && period().calendarMonth();
    }

    /** Whether it is prepaid credit, which never comes back. */
    public boolean isLifetime() {
        return period().isLifetime();
    }

    /** Whether a tenant's usage of it is in the export and the feed. */
    public boolean isOnTheBill() {
        return isMonthly() || isLifetime();
    }

    /** Whether it can admit a request for a later time. */
    public boolean delays() {
        return algorithm == Algorithm.LEAKY_BUCKET && canRefuse();
    }

    public boolean isBucket() {
        return algorithm == Algorithm.TOKEN_BUCKET || algorithm == Algorithm.LEAKY_BUCKET;
    }

    /** How long a bucket takes to refill from empty. */
    public long refillMicros() {
        return Math.min(
                Division.of(capacity, period().micros(), Math.max(1, count())).quotient(), TokenBucket.MAX_WAIT);
    }

    /** Whether its period is an hour or more. Such usage may be billed, so it is counted exactly even in an outage. */
    public boolean isBillable() {
        return period().micros() >= TimeUnit.HOURS.toMicros(1);
    }

    /** Whether its period is a day or more. Such a limit is a budget: waiting a moment does not help, and a stream ends at it. */
    public boolean isBudget() {
        return period().micros() >= TimeUnit.DAYS.toMicros(1);
    }

    /** The same with another count. A burst grows and shrinks with it, and a queue stays as long as it is. */
    public Quota withCount(long count) {
        long most = algorithm == Algorithm.LEAKY_BUCKET
                ? capacity
                : capacity == count()
                        ? count
                        : Math.min(
                                Rate.MAX_COUNT,
                                Division.of(count, capacity, count()).roundedUp());
        return withNumbers(count, count == 0 ? 0 : Math.max(1, most));
    }

    public Quota withNumbers(long count, long capacity) {
        return new Quota(algorithm, new Rate(count, period()), capacity, slotMicros, blockMicros, mode, isStrict);
    }
}
