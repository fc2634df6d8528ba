package dev.sluice.autoconfigure;

import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.internal.store.MapStore;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import reactor.core.publisher.Flux;

/**
 * The store that the settings chose.
 *
 * @param documents where replicas keep what they share beside counters
 * @param risks what in its settings can lose counters, given whether there are monthly quotas
 */
record ConfiguredStore(
        SluiceProperties.StoreKind kind,
        RateLimiter limiter,
        KeyValueStore documents,
        MapStore maps,
        Function<Boolean, Flux<String>> risks)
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
