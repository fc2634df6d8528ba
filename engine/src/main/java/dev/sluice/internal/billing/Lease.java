package dev.sluice.internal.billing;

import dev.sluice.internal.store.MapStore;
import java.time.Duration;
import java.time.InstantSource;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** Lets one replica at a time do the work that goes through every tenant. That work is safe to do twice, so the lease only saves effort. */
final class Lease {
    static final String MAP = "billing";
    static final Duration KEPT = Duration.ofDays(35);

    private static final String FIELD = "lease";
    private static final long TERM_MILLIS = 15_000;
    private static final long RENEWAL_MILLIS = 3000;

    private final String name = UUID.randomUUID().toString();
    private final MapStore store;
    private final InstantSource clock;
    private volatile long askedAt = Long.MIN_VALUE / 2;

    /** What this replica has stored, which is its name and the lease's end; null if another has the lease. */
    private volatile @Nullable String held;

    Lease(MapStore store, InstantSource clock) {
        this.store = store;
        this.clock = clock;
    }

    /** Whether this replica has the lease. Every few seconds it takes or renews it, and then fails if the store does. */
    Mono<Boolean> hold() {
        return Mono.defer(() -> {
            long now = clock.millis();
            if (now - askedAt < RENEWAL_MILLIS) {
                return Mono.just(held != null);
            }
            askedAt = now;
            String own = name + " " + (now + TERM_MILLIS);
            return store.putIfAbsent(MAP, FIELD, own, KEPT)
                    .flatMap(found -> found.equals(own)
                            ? Mono.just(true)
                            : found.startsWith(name) || Long.parseLong(found.split(" ", 2)[1]) < now
                                    ? store.replace(MAP, FIELD, found, own, KEPT)
                                    : Mono.just(false))
                    .doOnNext(isOurs -> held = isOurs ? own : null);
        });
    }

    /** Lets another replica take over at once. It never fails. */
    Mono<Void> release() {
        return Mono.justOrEmpty(held)
                .flatMap(own -> store.replace(MAP, FIELD, own, name + " 0", KEPT))
                .onErrorComplete()
                .then();
    }
}
