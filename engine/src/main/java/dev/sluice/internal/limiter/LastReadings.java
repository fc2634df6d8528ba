package dev.sluice.internal.limiter;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.buffer.CacheBudget;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What the shared store last said of each counter, for the day it fails. It is written on every request and hardly ever
 * read, so an entry is overwritten in place and turned into a counter only when that day comes.
 */
final class LastReadings {

    private static final int BYTES_OF_AN_ENTRY = 280;

    /** A reading, and when it was made on this replica's clock. */
    record Known(Reading reading, long time) {}

    /** Numbers only, so that overwriting it gives the garbage collector nothing to trace. */
    private static final class Entry {
        private long capacity;
        private long balance;
        private long reset;
        private long wait;
        private long time;
        private volatile boolean isTaken;

        synchronized Entry set(Reading reading, long ofCapacity, long now) {
            capacity = ofCapacity;
            balance = reading.settledBalance();
            reset = reading.resetMicros();
            wait = reading.waitMicros();
            time = now;
            isTaken = false;
            return this;
        }

        /** If the limit has been changed since, the same is used of it. */
        synchronized Known under(long newCapacity) {
            isTaken = true;
            return new Known(
                    new Reading(balance + newCapacity - capacity, reset, reset, newCapacity > capacity ? 0 : wait, 0),
                    time);
        }
    }

    private final Cache<Counter, Entry> latest;
    private final LongSupplier clock;

    LastReadings(long maxSize, LongSupplier clock) {
        this.latest = Caffeine.newBuilder()
                .maximumSize(maxSize)
                .executor(Runnable::run)
                .build();
        this.clock = clock;
    }

    void join(CacheBudget budget) {
        budget.add(latest, BYTES_OF_AN_ENTRY);
    }

    void note(Charge charge, Reading reading) {
        Entry entry = latest.getIfPresent(charge.counter());
        if (entry == null) {
            latest.put(charge.counter(), new Entry().set(reading, charge.quota().capacity(), clock.getAsLong()));
        } else {
            entry.set(reading, charge.quota().capacity(), clock.getAsLong());
        }
    }

    boolean has(Charge charge) {
        return latest.getIfPresent(charge.counter()) != null;
    }

    /** Removes and gives a counter's last reading; null if there is none. That of credit stays, and is given again if the local counter that was made of it is gone. */
    @Nullable
    Known take(Charge charge, boolean hasLocalCounter) {
        Entry entry = charge.quota().isLifetime()
                ? latest.getIfPresent(charge.counter())
                : latest.asMap().remove(charge.counter());
        return entry == null || (entry.isTaken && hasLocalCounter)
                ? null
                : entry.under(charge.quota().capacity());
    }
}
