package dev.sluice.internal.algorithm;

import java.util.Arrays;
import java.util.stream.LongStream;

/**
 * The slots that were charged during the last period, oldest first. A slot counts in full until its start leaves the
 * window, and then by the share of it that is still inside. With slots of no length, that is an exact log.
 */
final class SlidingWindow implements Usage {

    private static final int SLOTS_PER_WEIGHT = 16;

    private final Quota quota;
    private final long[] starts;
    private final long[] amounts;
    private final long total;

    private SlidingWindow(Quota quota, long[] starts, long[] amounts, long total) {
        this.quota = quota;
        this.starts = starts;
        this.amounts = amounts;
        this.total = total;
    }

    static SlidingWindow unused(Quota quota) {
        return new SlidingWindow(quota, new long[0], new long[0], 0);
    }

    /** A window from its {@link #numbers}, with slots as long as they were then. */
    static SlidingWindow of(Quota now, long[] numbers) {
        int size = numbers.length / 2;
        long[] amounts = Arrays.copyOfRange(numbers, 1 + size, numbers.length);
        Quota then = new Quota(
                now.algorithm(), now.rate(), now.capacity(), numbers[0], now.blockMicros(), now.mode(), now.isStrict());
        return new SlidingWindow(
                then,
                Arrays.copyOfRange(numbers, 1, 1 + size),
                amounts,
                LongStream.of(amounts).sum());
    }

    @Override
    public Usage at(long now, Quota next) {
        long lifetime = next.windowMicros() + Math.min(quota.slotMicros(), next.slotMicros());
        int gone = 0;
        long left = total;
        while (gone < starts.length && starts[gone] + lifetime <= now) {
            left -= amounts[gone++];
        }
        return new SlidingWindow(next, without(starts, 0, gone), without(amounts, 0, gone), left);
    }

    @Override
    public long used(long now) {
        long outside = starts.length == 0 ? 0 : now - quota.windowMicros() - starts[0];
        return outside <= 0
                ? total
                : total - Division.of(amounts[0], outside, quota.slotMicros()).quotient();
    }

    @Override
    public long timeToFree(long amount, long now) {
        long needed = amount + total - used(now);
        long earlierEnd = 0;
        int slot = 0;
        if (needed == total) {
            slot = starts.length - 1;
            needed = amounts[slot];
        }
        while (needed > amounts[slot]) {
            earlierEnd = starts[slot] + quota.slotMicros();
            needed -= amounts[slot++];
        }
        long share = Division.of(needed, quota.slotMicros(), amounts[slot]).roundedUp();
        // Slots overlap only after their length was changed; then each starts to fade when the one before is gone.
        return Math.max(starts[slot] + share, earlierEnd) + quota.windowMicros() - now;
    }

    @Override
    public Usage plus(long cost, long now) {
        long start = slotOf(now);
        int size = starts.length > 0 && starts[starts.length - 1] >= start ? starts.length : starts.length + 1;
        long[] moreStarts = Arrays.copyOf(starts, size);
        long[] moreAmounts = Arrays.copyOf(amounts, size);
        moreStarts[size - 1] = Math.max(moreStarts[size - 1], start);
        moreAmounts[size - 1] += cost;
        return new SlidingWindow(quota, moreStarts, moreAmounts, total + cost);
    }

    @Override
    public Usage minus(long amount, long chargedAt) {
        int slot = Arrays.binarySearch(starts, slotOf(chargedAt));
        if (slot < 0) {
            return amount >= 0
                    ? this
                    : new SlidingWindow(
                            quota,
                            with(starts, ~slot, slotOf(chargedAt)),
                            with(amounts, ~slot, -amount),
                            total - amount);
        }
        if (amount >= amounts[slot]) {
            return new SlidingWindow(quota, without(starts, slot, 1), without(amounts, slot, 1), total - amounts[slot]);
        }
        long[] fewer = amounts.clone();
        fewer[slot] -= amount;
        return new SlidingWindow(quota, starts, fewer, total - amount);
    }

    @Override
    public int weight() {
        return 1 + starts.length / SLOTS_PER_WEIGHT;
    }

    @Override
    public LongStream numbers() {
        return LongStream.concat(
                LongStream.of(quota.slotMicros()), LongStream.concat(LongStream.of(starts), LongStream.of(amounts)));
    }

    private long slotOf(long time) {
        return time - time % Math.max(1, quota.slotMicros());
    }

    private static long[] with(long[] values, int at, long value) {
        long[] more = Arrays.copyOf(values, values.length + 1);
        System.arraycopy(values, at, more, at + 1, values.length - at);
        more[at] = value;
        return more;
    }

    private static long[] without(long[] values, int from, int count) {
        if (count == 0) {
            return values;
        }
        long[] rest = Arrays.copyOf(values, values.length - count);
        System.arraycopy(values, from + count, rest, from, rest.length - from);
        return rest;
    }
}
