package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.RequestLoop;
import java.util.List;
import java.util.Map;
import reactor.core.publisher.Mono;

/** Counts in this process alone. */
public record LocalRateLimiter(MemoryStore store) implements RateLimiter {

    @Override
    public Mono<Acquisition> acquire(List<Charge> charges, RequestLoop loop) {
        return charges.isEmpty()
                ? Acquisition.Granted.NOTHING
                : Mono.fromSupplier(
                        () -> Acquisition.of(charges, store.runNow(new Operation.Take(charges)), this::run));
    }

    @Override
    public Adjuster adjuster(RequestLoop loop) {
        return this::run;
    }

    @Override
    public Mono<StoreResult> inspect(Charge charge) {
        return run(new Operation.Inspect(charge, false));
    }

    @Override
    public Mono<StoreResult> reset(Charge charge) {
        return run(new Operation.Inspect(charge, true));
    }

    @Override
    public Mono<StoreResult> amend(Operation.Amend amendment) {
        return run(amendment);
    }

    @Override
    public Map<String, String> status() {
        return Map.of();
    }

    private Mono<StoreResult> run(Operation operation) {
        return Mono.fromSupplier(() -> store.runNow(operation));
    }
}
