package dev.sluice.internal.algorithm;

import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/**
 * One counter at one instant: its algorithm's usage, and what is common to all algorithms. The twin of counter-state.lua.
 *
 * <p>A block stays on record after its end until a request is admitted, so that a retry cannot start another.
 */
public record CounterState(Quota quota, Usage usage, long blockEnd, long now) {

    /** The most that a counter holds. */
    public static final long MAX_USED = Usage.MAX_USED;

    /** The wait for a slot or a reserve to come free, since nobody knows when a running request will end. */
    public static final long IN_FLIGHT_WAIT = TimeUnit.SECONDS.toMicros(1);

    public static CounterState unused(Quota quota, long now) {
        return new CounterState(quota, quota.algorithm().unused(quota, now), 0, now);
    }

    /**
     * A counter of which only a store's reading is known. Where that leaves a doubt, it has used more and gets it back
     * later.
     */
    public static CounterState resembling(Quota quota, long now, long balance, long resetIn, long wait) {
        long used = Math.max(0, quota.capacity() - balance);
        if (resetIn == 0) {
            return unused(quota, now);
        }
        long period = quota.windowMicros();
        // A block hides a debt, which a bucket's reset gives away.
        long amount = switch (quota.algorithm()) {
            case TOKEN_BUCKET, LEAKY_BUCKET ->
                balance != 0
                        ? used
                        : Math.max(
                                used,
                                Division.of(resetIn, quota.count(), period).quotient());
            case FIXED_WINDOW, SLIDING_WINDOW, SLIDING_LOG, IN_FLIGHT -> used;
        };
        long chargedAt = switch (quota.algorithm()) {
            case TOKEN_BUCKET, LEAKY_BUCKET -> now;
            case FIXED_WINDOW -> now + resetIn - period / 2;
            case SLIDING_WINDOW, SLIDING_LOG, IN_FLIGHT ->
                Math.min(now, now + resetIn - period - quota.slotMicros() / 2);
        };
        Usage usage = unused(quota, chargedAt).admitting(amount).usage.at(now, quota);
        return new CounterState(quota, usage, wait > 0 && quota.blockMicros() > 0 ? now + wait : 0, now);
    }

    /** The same counter later, under the quota that holds then. */
    public CounterState at(long later, Quota next) {
        Usage left = usage.at(later, next);
        boolean blockMatters = next.blockMicros() > 0 && (blockEnd > later || left.used(later) > 0);
        return new CounterState(next, left, blockMatters ? blockEnd : 0, later);
    }

    /** How long until {@code cost}, which is at most the capacity, fits; 0 if it does now. */
    public long waitFor(long cost) {
        if (quota.mode() == Mode.SOFT) {
            return 0;
        }
        long excess = usage.used(now) + cost - quota.capacity();
        long wait = excess <= 0 ? 0 : quota.isInFlight() ? IN_FLIGHT_WAIT : usage.timeToFree(excess, now);
        return Math.max(wait, wait > 0 && blockEnd == 0 ? quota.blockMicros() : blockEnd - now);
    }

    /** Whether {@code cost} fits beside what running requests have reserved. */
    public boolean hasRoomFor(long cost, long reserved) {
        return quota.mode() == Mode.SOFT || used() + reserved + cost <= quota.capacity();
    }

    /** How long a request that is admitted now has to wait for its turn. */
    public long delay() {
        return quota.algorithm() == Algorithm.LEAKY_BUCKET ? resetIn() : 0;
    }

    public CounterState admitting(long cost) {
        return new CounterState(quota, plus(usage, cost), 0, now);
    }

    public CounterState refusing() {
        return blockEnd == 0 && quota.blockMicros() > 0
                ? new CounterState(quota, usage, now + quota.blockMicros(), now)
                : this;
    }

    /**
     * Gives back {@code refund} of a charge made at {@code chargedAt}, then takes {@code extra} whether it fits or not.
     * In a window or a log, a negative refund is a charge made at that time.
     */
    public CounterState adjusted(long chargedAt, long refund, long extra) {
        Usage refunded = refund >= 0
                ? usage.minus(refund, chargedAt)
                : usage.minus(Math.max(refund, used() - Usage.MAX_USED), Math.min(chargedAt, now))
                        .at(now, quota);
        return new CounterState(quota, plus(refunded, extra), blockEnd, now).at(now, quota);
    }

    /** What it has used, which is more than the capacity if it is in debt. */
    public long used() {
        return usage.used(now);
    }

    public long remaining() {
        return blockEnd > now ? 0 : Math.max(0, quota.capacity() - usage.used(now));
    }

    /** How much more than its capacity it has used. A block hides that, as it hides what remains. */
    public long debt() {
        return blockEnd > now ? 0 : Math.max(0, usage.used(now) - quota.capacity());
    }

    /** How long until all of the quota is back. */
    public long resetIn() {
        long used = usage.used(now);
        return Math.max(used == 0 ? 0 : usage.timeToFree(used, now), blockEnd - now);
    }

    /** How long until more remains than now; 0 if all of the quota does. */
    public long moreIn() {
        long used = usage.used(now);
        long debt = used - quota.capacity();
        if (blockEnd > now && debt < 0) {
            return blockEnd - now;
        }
        return Math.max(used == 0 ? 0 : usage.timeToFree(Math.min(used, Math.max(debt, 0) + 1), now), blockEnd - now);
    }

    /** When all of the quota is back. */
    public long resetTime() {
        return now + resetIn();
    }

    /** How long the counter has to be kept. */
    public long lifetime() {
        return Math.max(resetIn(), usage.keepFor(now));
    }

    /** What a monthly quota used in the month before. */
    public long lastMonth() {
        return usage.lastMonth();
    }

    /** The number of its {@linkplain Period#nameOf period} on a bill; 0 if it is on none. */
    public long month() {
        return quota.isOnTheBill() ? window().number() : 0;
    }

    long windowStart() {
        return window().start();
    }

    long windowEnd() {
        return window().end();
    }

    /** A monthly counter with more usage in its month and in the one before, or less. */
    public CounterState amended(long added, long addedBefore) {
        return new CounterState(
                quota,
                new FixedWindow(quota, bounded(used() + added), window(), bounded(lastMonth() + addedBefore)),
                blockEnd,
                now);
    }

    /** A monthly counter whose month has ended, moved on to another counter's month if that is a later one. */
    public CounterState joining(CounterState other) {
        return other.month() <= month()
                ? this
                : new CounterState(
                        quota,
                        new FixedWindow(quota, 0, other.window(), other.month() == month() + 1 ? used() : 0),
                        blockEnd,
                        now);
    }

    /** Another counter in the same month, which has used just this. */
    public CounterState inTheSameMonth(long used) {
        return new CounterState(quota, new FixedWindow(quota, used, window(), 0), 0, now);
    }

    /** The counter with all of its quota back and no block. Last month's count stays. */
    public CounterState cleared() {
        return usage instanceof FixedWindow fixed
                ? new CounterState(quota, new FixedWindow(quota, 0, fixed.window(), lastMonth()), 0, now)
                : unused(quota, now);
    }

    /** Roughly how much memory it takes, where 1 is a counter without a list. */
    public int weight() {
        return usage.weight();
    }

    long[] numbers() {
        return LongStream.concat(LongStream.of(blockEnd), usage.numbers()).toArray();
    }

    private Window window() {
        return ((FixedWindow) usage).window();
    }

    private static long bounded(long used) {
        return Math.max(0, Math.min(used, Usage.MAX_USED));
    }

    private Usage plus(Usage before, long cost) {
        long bounded = Math.min(cost, Usage.MAX_USED - before.used(now));
        return bounded > 0 ? before.plus(bounded, now) : before;
    }
}
