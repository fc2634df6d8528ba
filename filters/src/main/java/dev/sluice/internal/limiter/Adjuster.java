package dev.sluice.internal.limiter;

import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import reactor.core.publisher.Mono;

/** Corrects charges in the store that took them. */
@FunctionalInterface
public interface Adjuster {

    /** Empty if the store could not be told; it never fails. */
    Mono<StoreResult> adjust(Operation.Adjust adjustment);
}
