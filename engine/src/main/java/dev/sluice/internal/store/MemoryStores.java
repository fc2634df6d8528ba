package dev.sluice.internal.store;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.algorithm.Ledger;
import java.util.function.LongSupplier;

/** All that a gateway without a shared store keeps. */
public record MemoryStores(MemoryStore counters, MemoryKeyValueStore documents, MemoryMapStore maps) {

    public static final long USUAL_SIZE = 200_000;

    /** The clock gives microseconds since the Unix epoch. */
    public MemoryStores(long maxCounters, LongSupplier clock) {
        this(
                new MemoryStore(
                        MemoryStore.bounded(maxCounters, clock).asMap(),
                        MemoryStore.bounded(maxCounters, clock).asMap(),
                        Caffeine.newBuilder()
                                .maximumSize(maxCounters)
                                .expireAfter(Expiry.writing((Counter counter, Ledger ledger) -> ledger.lifetime()))
                                .executor(Runnable::run)
                                .<Counter, Ledger>build()
                                .asMap(),
                        clock),
                new MemoryKeyValueStore(),
                new MemoryMapStore(maxCounters));
    }

    public void clear() {
        counters.clear();
        documents.clear();
        maps.clear();
    }
}
