package dev.sluice.internal.keys;

import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.SharedMap;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.BackgroundScheduler;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Has every replica drop what the key service said of a tenant or a key. */
public final class KeyInvalidations {

    private static final Duration READ_INTERVAL = Duration.ofMillis(500);

    /** How long an invalidation may take to reach the store, after which its minute is not read again. */
    private static final Duration MARGIN = Duration.ofSeconds(10);

    /** What is to be forgotten: a tenant's keys, or one key. */
    public record Invalidation(
            @Nullable String tenant, @Nullable String keyHash) {}

    private final SharedMap<Invalidation> shared;
    private final KeyCache cache;

    /** Marks what was posted here, and so has been applied. */
    private final String replica = UUID.randomUUID().toString();

    private Set<String> done = Set.of();
    private Instant readAt;

    public KeyInvalidations(MapStore store, KeyCache cache, InstantSource clock) {
        this.shared = new SharedMap<>(store, "forget", Invalidation.class, Duration.ofHours(1), clock);
        this.cache = cache;
        this.readAt = clock.instant();
    }

    public KeyInvalidations start(BackgroundScheduler scheduler) {
        scheduler.repeat("forgotten keys", READ_INTERVAL, this::read);
        return this;
    }

    /** Applies an invalidation here, and shares it. False if the store does not answer. */
    public boolean post(Invalidation invalidation) {
        apply(List.of(invalidation));
        try {
            shared.put(replica + UUID.randomUUID(), invalidation);
            return true;
        } catch (StoreException e) {
            return false;
        }
    }

    /** Reads each minute since the last time that the store answered. */
    private void read() {
        Instant now = shared.clock().instant();
        try {
            Map<String, Invalidation> all = shared.since(readAt.minus(MARGIN));
            apply(all.keySet().stream()
                    .filter(id -> !done.contains(id) && !id.startsWith(replica))
                    .map(all::get)
                    .toList());
            done = all.keySet();
            readAt = now;
        } catch (StoreException e) {
            // The next round reads from the same minute.
        }
    }

    private void apply(List<Invalidation> invalidations) {
        if (!invalidations.isEmpty()) {
            cache.forget(
                    invalidations.stream()
                            .map(Invalidation::tenant)
                            .filter(Objects::nonNull)
                            .collect(Collectors.toSet()),
                    invalidations.stream()
                            .map(Invalidation::keyHash)
                            .filter(Objects::nonNull)
                            .collect(Collectors.toSet()));
        }
    }
}
