package dev.sluice.count;

/** A count that starts again when its window ends. */
record FixedWindow(Quota quota, long used, long end) implements Usage {

    @Override
    public Usage at(long now, Quota next) {
        return now < end ? new FixedWindow(next, used, end) : Algorithm.FIXED_WINDOW.unused(next, now);
    }

    @Override
    public long waitFor(long cost, long now) {
        return cost <= remaining() ? 0 : end - now;
    }

    @Override
    public Usage plus(long cost) {
        return new FixedWindow(quota, used + cost, end);
    }

    @Override
    public long remaining() {
        return Math.max(0, quota.capacity() - used);
    }

    @Override
    public long resetIn(long now) {
        return used == 0 ? 0 : end - now;
    }
}
