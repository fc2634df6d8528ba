package dev.sluice.boot;

import dev.sluice.decide.Decider;
import dev.sluice.decide.SharedCounting;
import java.util.LinkedHashMap;
import java.util.Map;

/** The store that the settings chose, with all that stands around it. */
sealed interface Counting extends AutoCloseable {

    Decider decider();

    /** What the health endpoint shows. */
    Map<String, String> status();

    @Override
    default void close() {}

    record InMemory(Decider decider) implements Counting {
        @Override
        public Map<String, String> status() {
            return Map.of("store", "memory");
        }
    }

    record InRedis(Decider decider, SharedCounting shared) implements Counting {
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
