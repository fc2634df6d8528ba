package dev.sluice.boot;

import dev.sluice.decide.Decider;
import dev.sluice.decide.SharedCounting;
import dev.sluice.store.Documents;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The store that the settings chose, with all that stands around it. */
sealed interface Counting extends AutoCloseable {

    Decider decider();

    /** Null unless the store is shared. */
    @Nullable
    Documents documents();

    /** What the health endpoint shows. */
    Map<String, String> status();

    @Override
    default void close() {}

    record InMemory(Decider decider) implements Counting {
        @Override
        public @Nullable Documents documents() {
            return null;
        }

        @Override
        public Map<String, String> status() {
            return Map.of("store", "memory");
        }
    }

    record InRedis(Decider decider, Documents documents, SharedCounting shared) implements Counting {
        @Override
        public Map<String, String> status() {
            Map<String, String> status = new LinkedHashMap<>(Map.of("store", "redis"));
            status.putAll(shared.status());
            return status;
        }

        @Override
        public void close() {
            shared.close();
        }
    }
}
