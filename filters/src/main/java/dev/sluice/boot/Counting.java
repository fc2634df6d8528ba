package dev.sluice.boot;

import dev.sluice.decide.Decider;
import dev.sluice.decide.SharedCounting;
import dev.sluice.store.Documents;
import dev.sluice.store.MemoryStore;
import dev.sluice.store.Operation;
import dev.sluice.store.Verdict;
import java.util.LinkedHashMap;
import java.util.Map;
import reactor.core.publisher.Mono;

/** The store that the settings chose, with all that stands around it. */
sealed interface Counting extends AutoCloseable {
    Decider decider();

    Documents documents();

    Mono<Verdict> inspect(Operation.Inspect inspection);

    /** What the health endpoint shows. */
    Map<String, String> status();

    @Override
    default void close() {}

    record InMemory(Decider decider, Documents documents, MemoryStore store) implements Counting {
        @Override
        public Mono<Verdict> inspect(Operation.Inspect inspection) {
            return Mono.fromSupplier(() -> store.runNow(inspection));
        }

        @Override
        public Map<String, String> status() {
            return Map.of("store", "memory");
        }
    }

    record Shared(String kind, Decider decider, Documents documents, SharedCounting shared) implements Counting {
        @Override
        public Mono<Verdict> inspect(Operation.Inspect inspection) {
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
