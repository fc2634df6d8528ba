package dev.sluice.boot;

import dev.sluice.decide.Decider;
import dev.sluice.decide.DistributedRateLimiter;
import dev.sluice.store.KeyValueStore;
import dev.sluice.store.MemoryStore;
import dev.sluice.store.Operation;
import dev.sluice.store.StoreResult;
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
