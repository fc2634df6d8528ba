package dev.sluice.internal.algorithm;

import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/**
 * A count that starts again when its window ends.
 *
 * @param lastMonth the count of the window before, which is kept only for calendar months, as those are billed
 */
record FixedWindow(Quota quota, long count, Window window, long lastMonth) implements Usage {

    /** How far apart zones can be. A day is remembered for so long, or moving west would start it again. */
    private static final long MAX_ZONE_DIFFERENCE = TimeUnit.HOURS.toMicros(26);

    /** A window from its {@link #numbers}. */
    static FixedWindow of(Quota quota, long[] numbers) {
        Window window = numbers.length == 3
                ? Window.endingAt(numbers[1], quota.period())
                : new Window(numbers[3], numbers[4], numbers[1]);
        return new FixedWindow(quota, numbers[0], window, numbers[2]);
    }

    @Override
    public Usage at(long now, Quota next) {
        if (now < window.end()) {
            return new FixedWindow(next, count, window, lastMonth);
        }
        Window current = window.next(now, next.period());
        return new FixedWindow(
                next, 0, current, quota.isMonthly() && current.number() == window.number() + 1 ? count : 0);
    }

    @Override
    public long used(long now) {
        return count;
    }

    @Override
    public long timeToFree(long amount, long now) {
        return window.end() - now;
    }

    @Override
    public Usage plus(long cost, long now) {
        return new FixedWindow(quota, count + cost, window, lastMonth);
    }

    @Override
    public Usage minus(long amount, long chargedAt) {
        if (chargedAt >= window.start()) {
            return chargedAt < window.end()
                    ? new FixedWindow(quota, Math.max(0, count - amount), window, lastMonth)
                    : this;
        }
        return quota.isMonthly() && quota.period().windowAt(chargedAt) >= window.number() - 1
                ? new FixedWindow(quota, count, window, Math.max(0, lastMonth - amount))
                : this;
    }

    @Override
    public long keepFor(long now) {
        if (count == 0 || !quota.followsTheCalendar()) {
            return lastMonth > 0 ? window.end() - now : 0;
        }
        return (quota.isMonthly() ? quota.period().startOf(window.number() + 2) : window.end() + MAX_ZONE_DIFFERENCE)
                - now;
    }

    @Override
    public LongStream numbers() {
        return window.equals(Window.endingAt(window.end(), quota.period()))
                ? LongStream.of(count, window.end(), lastMonth)
                : LongStream.of(count, window.end(), lastMonth, window.number(), window.start());
    }
}
