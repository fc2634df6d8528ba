package dev.sluice.internal.store;

import java.util.List;
import reactor.core.publisher.Mono;

/** Keeps counters. */
public interface Store {

    /**
     * Runs operations in order and gives their results, or fails with a {@link StoreException}. If they are much work it
     * runs only the first few, and the others are for another call.
     */
    Mono<List<StoreResult>> run(List<Operation> operations);
}
