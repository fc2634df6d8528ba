package dev.sluice.store;

import java.time.Duration;
import reactor.core.publisher.Mono;

/**
 * What replicas keep in a store beside the counters. No request waits for any of it. Each call has a deadline, and fails
 * with a {@link StoreException}.
 */
public interface Documents {
    /** For a gateway that has no store to share. */
    Documents NONE = new Documents() {
        @Override
        public Mono<byte[]> read(String name) {
            return Mono.empty();
        }

        @Override
        public Mono<Void> write(String name, byte[] content, Duration lifetime) {
            return Mono.empty();
        }
    };

    /** Empty if there is none of that name. */
    Mono<byte[]> read(String name);

    Mono<Void> write(String name, byte[] content, Duration lifetime);
}
