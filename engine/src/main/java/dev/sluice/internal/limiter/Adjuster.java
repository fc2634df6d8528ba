package dev.sluice.internal.limiter;

import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import reactor.core.publisher.Mono;

/** Corrects charges in the store that took them. */
@FunctionalInterface
public interface Adjuster {

    /** Sends an adjustment. It is empty if the store could not be told yet, and never fails. */
    Mono<StoreResult> adjust(Operation.Adjust adjustment);
}
