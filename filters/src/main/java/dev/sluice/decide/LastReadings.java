package dev.sluice.decide;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.match.Counter;
import dev.sluice.store.Reading;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What the shared store last said of each counter, for the day it fails. It is written on every request and hardly ever
 * read, so an entry is overwritten in place and turned into a counter only when that day comes.
 */
final class LastReadings {

    /** A reading, and when it was made on this replica's clock. */
    record Known(Reading reading, long time) {}

    private final Cache<Counter, AtomicReference<Known>> latest;
    private final LongSupplier clock;

    LastReadings(long most, LongSupplier clock) {
        this.latest =
                Caffeine.newBuilder().maximumSize(most).executor(Runnable::run).build();
        this.clock = clock;
    }

    void note(Counter counter, Reading reading) {
        Known known = new Known(reading, clock.getAsLong());
        AtomicReference<Known> entry = latest.getIfPresent(counter);
        if (entry == null) {
            latest.put(counter, new AtomicReference<>(known));
        } else {
            entry.set(known);
        }
    }

    /** Null if there is none, or it has been taken already. */
    @Nullable
    Known take(Counter counter) {
        AtomicReference<Known> entry = latest.asMap().remove(counter);
        return entry == null ? null : entry.get();
    }
}
