package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.store.Reading;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import java.util.function.LongSupplier;
import reactor.core.publisher.Mono;

/** Makes one decision about all of a request's charges. */
public final class Decider {

    private static final Mono<Acquisition> UNLIMITED =
            Mono.just(new Acquisition.Admitted(List.of(), adjustment -> Mono.empty()));

    private final BiFunction<List<Charge>, Executor, Mono<Acquisition>> counting;

    private final LongSupplier clock;

    /** Takes what asks a store about charges that can fit. */
    public Decider(BiFunction<List<Charge>, Executor, Mono<Acquisition>> counting, LongSupplier clock) {
        this.counting = counting;

        this.clock = clock;
    }

    /** Never fails. It completes on {@code eventLoop}, the caller's event loop, if it has to wait. */
    public Mono<Acquisition> decide(List<Charge> charges, Executor eventLoop) {
        if (Charge.canAllFit(charges)) {
            return charges.isEmpty() ? UNLIMITED : counting.apply(charges, eventLoop);
        }
        List<LimitStatus> hopeless = charges.stream()
                .filter(charge -> !charge.canEverFit())
                .map(this::hopeless)
                .toList();

        return hopeless.stream().anyMatch(LimitStatus::refuses)
                ? Mono.just(new Acquisition.Refused(hopeless))
                : decide(charges.stream().filter(Charge::canEverFit).toList(), eventLoop)
                        .map(acquisition -> acquisition.with(hopeless));
    }

    /** No wait will help, but a client needs one to be told: it gets a whole period. */
    private LimitStatus hopeless(Charge charge) {
        long period = charge.quota().period().micros();
        return new LimitStatus(charge, new Reading(0, period, period, period, 0), clock.getAsLong());
    }
}
