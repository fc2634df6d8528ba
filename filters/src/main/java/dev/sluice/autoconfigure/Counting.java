package dev.sluice.autoconfigure;

import dev.sluice.internal.limiter.Decider;
import dev.sluice.internal.limiter.DistributedRateLimiter;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import java.util.LinkedHashMap;
import java.util.Map;
import reactor.core.publisher.Mono;

/** The store that the settings chose, with all that stands around it. */
sealed interface Counting extends AutoCloseable {
    Decider decider();

    KeyValueStore documents();

    Mono<StoreResult> inspect(Operation.Inspect inspection);

    /** What the health endpoint shows. */
    Map<String, String> status();

    @Override
    default void close() {}

    record InMemory(Decider decider, KeyValueStore documents, MemoryStore store) implements Counting {
        @Override
        public Mono<StoreResult> inspect(Operation.Inspect inspection) {
            return Mono.fromSupplier(() -> store.runNow(inspection));
        }

        @Override
        public Map<String, String> status() {
            return Map.of("store", "memory");
        }
    }

    record Shared(String kind, Decider decider, KeyValueStore documents, DistributedRateLimiter shared)
            implements Counting {
        @Override
        public Mono<StoreResult> inspect(Operation.Inspect inspection) {
            return shared.inspect(inspection);
        }

        @Override
        public Map<String, String> status() {
            Map<String, String> status = new LinkedHashMap<>(Map.of("store", kind));
            status.putAll(shared.status());
            return status;
        }

        @Override
        public void close() {
            shared.close();
        }
    }
}
