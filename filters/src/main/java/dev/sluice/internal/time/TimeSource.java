package dev.sluice.internal.time;

import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * The gateway's clock. It has the wall clock's time, for what ends on a date, and a time for counting that follows the
 * wall clock but never runs backwards.
 */
public final class TimeSource {

    private static final long NANOS_BETWEEN_CHECKS = TimeUnit.SECONDS.toNanos(1);

    /**
     * How much the time for counting slows while it is ahead of the wall clock: by one part in this many. Standing
     * still would refill no bucket.
     */
    private static final int SLOWING = 16;

    /** The time for counting at one tick, and how far that was ahead of the wall clock. */
    private record Anchor(long tick, long micros, long ahead) {

        long at(long laterTick) {
            long elapsed = Math.max(0, laterTick - tick) / 1000;
            return micros + elapsed - Math.min(ahead, elapsed / SLOWING);
        }
    }

    private final InstantSource wall;
    private final LongSupplier ticker;
    private volatile Anchor anchor;

    /** The ticker counts nanoseconds, as {@link System#nanoTime} does. */
    public TimeSource(InstantSource wall, LongSupplier ticker) {
        this.wall = wall;
        this.ticker = ticker;
        this.anchor = new Anchor(ticker.getAsLong(), microsOf(wall.instant()), 0);
    }

    public static TimeSource system() {
        return new TimeSource(InstantSource.system(), System::nanoTime);
    }

    public Instant now() {
        return wall.instant();
    }

    /** The time for counting, in microseconds since the Unix epoch. After a suspend it catches up within a second. */
    public long micros() {
        long tick = ticker.getAsLong();
        Anchor latest = anchor;
        return (tick - latest.tick < NANOS_BETWEEN_CHECKS ? latest : check()).at(tick);
    }

    private synchronized Anchor check() {
        long tick = ticker.getAsLong();
        long wallMicros = microsOf(wall.instant());
        long micros = Math.max(wallMicros, anchor.at(tick));
        anchor = new Anchor(tick, micros, micros - wallMicros);
        return anchor;
    }

    private static long microsOf(Instant time) {
        return ChronoUnit.MICROS.between(Instant.EPOCH, time);
    }
}
