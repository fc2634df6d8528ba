package dev.sluice.internal.store;

import java.util.function.LongSupplier;

/** All that a gateway without a shared store keeps. */
public record MemoryStores(MemoryStore counters, MemoryKeyValueStore documents, MemoryMapStore maps) {

    public static final long USUAL_SIZE = 200_000;

    /** The clock gives microseconds since the Unix epoch. */
    public MemoryStores(long maxCounters, LongSupplier clock) {
        this(new MemoryStore(maxCounters, clock), new MemoryKeyValueStore(), new MemoryMapStore(maxCounters));
    }

    public void clear() {
        counters.clear();
        documents.clear();
        maps.clear();
    }
}
