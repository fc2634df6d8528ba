package dev.sluice.internal.store;

import java.time.Duration;
import reactor.core.publisher.Mono;

/** Documents of which only one replica can be the first to write each. */
public interface AtomicKeyValueStore extends KeyValueStore {
    /** Writes a new document. False if there is one of that name already. */
    Mono<Boolean> create(String name, byte[] content, Duration lifetime);

    Mono<Void> delete(String name);
}
