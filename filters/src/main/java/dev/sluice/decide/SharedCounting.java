package dev.sluice.decide;

import dev.sluice.match.Charge;
import dev.sluice.store.Operation;
import dev.sluice.store.StoreException;
import dev.sluice.store.Verdict;
import java.util.List;
import java.util.function.LongSupplier;
import reactor.core.publisher.Mono;

/** Asks a store that replicas share, unless a recent refusal answers, and falls back if it fails. */
public final class SharedCounting {

    private static final Decision OVERLOADED = new Decision.Unavailable("The gateway is overloaded.");

    private final GuardedStore store;
    private final Fallback fallback;
    private final RecentRefusals refusals;

    public SharedCounting(GuardedStore store, Fallback fallback, LongSupplier clock) {
        this.store = store;
        this.fallback = fallback;
        this.refusals = new RecentRefusals(clock);
    }

    public Mono<Decision> decide(List<Charge> charges) {
        return refusals.recallOr(
                        charges,
                        () -> store.run(new Operation.Take(charges))
                                .map(verdict -> Decision.of(charges, verdict, this::adjust)))
                .onErrorResume(StoreException.class, failure -> Mono.just(fallback.decide(charges)))
                .onErrorReturn(SharedCalls.Overloaded.class, OVERLOADED);
    }

    /** A refusal that was on its way when the refund set out is as outdated as one from before. */
    private Mono<Long> adjust(Operation.Adjust adjustment) {
        Runnable forget = () -> refusals.forget(adjustment.charge().counter());
        return store.run(adjustment)
                .doFirst(forget)
                .doOnTerminate(forget)
                .map(Verdict::time)
                .onErrorComplete();
    }
}
