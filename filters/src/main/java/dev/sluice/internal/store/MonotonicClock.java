package dev.sluice.internal.store;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.function.LongSupplier;

/** Microseconds since the Unix epoch: set from the system's clock once, then moved only by elapsed time. */
public final class MonotonicClock implements LongSupplier {

    private final long startMicros = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
    private final long startNanos = System.nanoTime();

    @Override
    public long getAsLong() {
        return startMicros + (System.nanoTime() - startNanos) / 1000;
    }
}
