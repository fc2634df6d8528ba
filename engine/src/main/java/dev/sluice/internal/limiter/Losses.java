package dev.sluice.internal.limiter;

import dev.sluice.internal.ledger.DataLoss;
import reactor.core.publisher.Mono;

/** What is known of the data that the store has lost. The results fail if the store does. */
public interface Losses {
    /** For a store that ends with its process, so that nobody is left to notice. */
    Losses NONE = new Losses() {
        @Override
        public void watch() {}

        @Override
        public void whenFound(Runnable listener) {}

        @Override
        public Mono<DataLoss> open() {
            return Mono.empty();
        }

        @Override
        public Mono<Void> acknowledge() {
            return Mono.empty();
        }
    };

    /** Begins to look for losses, which the first use of a counter with a ledger does too. */
    void watch();

    void whenFound(Runnable listener);

    /** The losses that are neither restored nor acknowledged, as one; empty if there is none. */
    Mono<DataLoss> open();

    Mono<Void> acknowledge();
}
