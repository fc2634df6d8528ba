package dev.sluice.internal.time;

import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * The gateway's clock. It has the time for what ends on a date, which is the shared store's if there is one, and a time
 * for counting in this process that follows the machine's clock but never runs backwards.
 */
public final class TimeSource {

    private static final long UNKNOWN = Long.MIN_VALUE;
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

    /** The store's time in microseconds, less the ticker's. */
    private volatile long storeOffset = UNKNOWN;

    /** The ticker counts nanoseconds, as {@link System#nanoTime} does. */
    public TimeSource(InstantSource wall, LongSupplier ticker) {
        this.wall = wall;
        this.ticker = ticker;
        this.anchor = new Anchor(ticker.getAsLong(), microsOf(wall.instant()), 0);
    }

    public static TimeSource system() {
        return new TimeSource(InstantSource.system(), System::nanoTime);
    }

    /** The time that all replicas agree on. It is the machine's until the store has answered. */
    public Instant now() {
        long offset = storeOffset;
        return offset == UNKNOWN ? wall.instant() : instantOf(offset + ticker.getAsLong() / 1000);
    }

    /** The same in microseconds since the Unix epoch. */
    public long nowMicros() {
        return microsOf(now());
    }

    /** For measuring how long something takes. */
    public long nanos() {
        return ticker.getAsLong();
    }

    public Instant machineTime() {
        return wall.instant();
    }

    /** Takes the time from the store's latest answer, in microseconds since the Unix epoch. */
    public void follow(long storeTime) {
        storeOffset = storeTime - ticker.getAsLong() / 1000;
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

    public static Instant instantOf(long micros) {
        return Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
    }

    public static long microsOf(Instant time) {
        return ChronoUnit.MICROS.between(Instant.EPOCH, time);
    }
}
