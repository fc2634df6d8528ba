package dev.sluice.internal.store;

import java.time.Duration;
import reactor.core.publisher.Mono;

/**
 * What replicas keep in a store beside the counters. Each call has a deadline, and fails
 * with a {@link StoreException}.
 */
public interface KeyValueStore {
    /** Reads a document; empty if there is none of that name. */
    Mono<byte[]> read(String name);

    Mono<Void> write(String name, byte[] content, Duration lifetime);
}
