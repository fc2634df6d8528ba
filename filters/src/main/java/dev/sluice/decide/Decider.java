package dev.sluice.decide;

import dev.sluice.match.Charge;
import dev.sluice.store.MemoryStore;
import dev.sluice.store.Reading;
import dev.sluice.store.StoreException;
import java.util.List;
import java.util.function.Function;
import java.util.function.LongSupplier;
import reactor.core.publisher.Mono;

/** Makes one decision about all of a request's charges. */
public final class Decider {

    private final Function<List<Charge>, Mono<Decision>> counting;
    private final LongSupplier clock;

    private Decider(Function<List<Charge>, Mono<Decision>> counting, LongSupplier clock) {
        this.counting = counting;
        this.clock = clock;
    }

    public static Decider inMemory(MemoryStore store, LongSupplier clock) {
        return new Decider(charges -> Mono.fromSupplier(() -> Decision.of(charges, store.takeNow(charges))), clock);
    }

    public static Decider shared(GuardedStore store, Fallback fallback, LongSupplier clock) {
        RecentRefusals refusals = new RecentRefusals(clock);
        return new Decider(
                charges -> refusals.recallOr(
                                charges, () -> store.take(charges).map(verdict -> Decision.of(charges, verdict)))
                        .onErrorResume(StoreException.class, failure -> Mono.just(fallback.decide(charges)))
                        .onErrorReturn(
                                SharedCalls.Overloaded.class, new Decision.Unavailable("The gateway is overloaded.")),
                clock);
    }

    /** Never fails. It may complete on the store's thread. */
    public Mono<Decision> decide(List<Charge> charges) {
        if (charges.isEmpty()) {
            return Mono.just(new Decision.Admitted(List.of()));
        }
        if (charges.stream().allMatch(Charge::canEverFit)) {
            return counting.apply(charges);
        }
        return Mono.just(new Decision.Refused(charges.stream()
                .filter(charge -> !charge.canEverFit())
                .map(this::hopeless)
                .toList()));
    }

    /** No wait will help, but a client needs one to be told: it gets a whole period. */
    private Standing hopeless(Charge charge) {
        long period = charge.quota().period().micros();
        return new Standing(charge, new Reading(0, period, period), clock.getAsLong());
    }
}
