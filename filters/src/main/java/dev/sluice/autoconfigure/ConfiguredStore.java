package dev.sluice.autoconfigure;

import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.store.KeyValueStore;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/**
 * The store that the settings chose.
 *
 * @param documents where replicas keep what they share beside counters
 */
record ConfiguredStore(SluiceProperties.StoreKind kind, RateLimiter limiter, KeyValueStore documents)
        implements AutoCloseable {

    /** What the health endpoint shows. */
    Map<String, String> status() {
        Map<String, String> status =
                new LinkedHashMap<>(Map.of("store", kind.name().toLowerCase(Locale.ROOT)));
        status.putAll(limiter.status());
        return status;
    }

    @Override
    public void close() {
        limiter.close();
    }
}
