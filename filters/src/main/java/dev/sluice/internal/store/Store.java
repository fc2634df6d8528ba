package dev.sluice.internal.store;

import java.util.List;
import reactor.core.publisher.Mono;

/** Keeps counters. */
public interface Store {

    /** Runs operations in order, and gives a result for each or fails with a {@link StoreException}. */
    Mono<List<StoreResult>> run(List<Operation> operations);
}
