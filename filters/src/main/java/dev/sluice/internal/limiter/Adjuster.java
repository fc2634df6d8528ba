package dev.sluice.internal.limiter;

import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import reactor.core.publisher.Mono;

/** The store that took a request's charges, for setting them right afterwards. */
@FunctionalInterface
public interface Adjuster {

    /** Empty if the store could not be told; it never fails. */
    Mono<StoreResult> adjust(Operation.Adjust adjustment);

    static Adjuster of(MemoryStore store) {
        return adjustment -> Mono.fromSupplier(() -> store.runNow(adjustment));
    }
}
