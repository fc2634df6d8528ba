package dev.sluice.boot;

import dev.sluice.decide.Decider;
import dev.sluice.decide.GuardedStore;
import dev.sluice.store.StoreException;
import dev.sluice.store.redis.RedisStore;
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

    record InRedis(Decider decider, GuardedStore guard, RedisStore store) implements Counting {
        @Override
        public Map<String, String> status() {
            StoreException failure = guard.failure();
            Map<String, String> status = new LinkedHashMap<>();
            status.put("store", "redis");
            status.put("state", failure == null ? "up" : "failing");
            status.put("breaker", guard.breakerState());
            if (failure != null) {
                status.put("reason", failure.reason().toString());
            }
            return status;
        }

        @Override
        public void close() {
            guard.close();
            store.close();
        }
    }
}
