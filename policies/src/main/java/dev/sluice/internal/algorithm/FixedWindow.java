package dev.sluice.internal.algorithm;

import java.util.stream.LongStream;

/**
 * A count that starts again when its window ends.
 *
 * @param lastMonth the count of the window before, which is kept only for calendar months, as those are billed
 */
record FixedWindow(Quota quota, long count, long end, long lastMonth) implements Usage {
    @Override
    public Usage at(long now, Quota next) {
        if (now < end) {
            return new FixedWindow(next, count, end, lastMonth);
        }
        Period period = next.period();
        return new FixedWindow(
                next, 0, period.windowEnd(now), quota.isMonthly() && period.windowStart(now) == end ? count : 0);
    }

    @Override
    public long used(long now) {
        return count;
    }

    @Override
    public long timeToFree(long amount, long now) {
        return end - now;
    }

    @Override
    public Usage plus(long cost, long now) {
        return new FixedWindow(quota, count + cost, end, lastMonth);
    }

    @Override
    public Usage minus(long amount, long chargedAt) {
        long endOfCharge = quota.period().windowEnd(chargedAt);
        if (endOfCharge == end) {
            return new FixedWindow(quota, Math.max(0, count - amount), end, lastMonth);
        }
        return quota.isMonthly() && quota.period().windowEnd(endOfCharge) == end
                ? new FixedWindow(quota, count, end, Math.max(0, lastMonth - amount))
                : this;
    }

    @Override
    public long keepFor(long now) {
        return quota.isMonthly() && count > 0 ? quota.period().windowEnd(end) - now : lastMonth > 0 ? end - now : 0;
    }

    @Override
    public LongStream numbers() {
        return LongStream.of(count, end, lastMonth);
    }
}
