package dev.sluice.count;

/** A count that starts again when its window ends. */
record FixedWindow(Quota quota, long count, long end) implements Usage {

    @Override
    public Usage at(long now, Quota next) {
        return now < end ? new FixedWindow(next, count, end) : Algorithm.FIXED_WINDOW.unused(next, now);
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
        return new FixedWindow(quota, count + cost, end);
    }

    @Override
    public Usage minus(long amount, long chargedAt) {
        return quota.period().windowEnd(chargedAt) == end
                ? new FixedWindow(quota, Math.max(0, count - amount), end)
                : this;
    }
}
