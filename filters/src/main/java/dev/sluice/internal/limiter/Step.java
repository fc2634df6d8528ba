package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Function;
import reactor.core.publisher.Mono;

/** More of a budget, which a stream that has outrun its reserve has to take before it goes on. */
public final class Step {

    private final TakenCharges budget;
    private final Charge wanted;
    private final long least;

    Step(TakenCharges budget, long wanted, long least) {
        this.budget = budget;
        this.wanted = budget.charge().withCost(wanted);
        this.least = least;
    }

    /**
     * Takes it or, if less remains, the rest of the budget. It is empty if that was granted. Nothing cancels it, since what
     * is granted has to be settled.
     */
    public Mono<Acquisition> take(RateLimiter limiter, Executor eventLoop) {
        Function<List<Charge>, Mono<Acquisition>> acquire =
                step -> limiter.acquire(step, eventLoop).doOnNext(answer -> {
                    if (answer instanceof Acquisition.Granted granted) {
                        budget.add(step.get(0).cost(), granted);
                    }
                });
        return Mono.fromFuture(
                acquire.apply(List.of(wanted))
                        .flatMap(answer -> Mono.justOrEmpty(
                                        Charge.reduced(List.of(wanted), answer.statuses(), same -> least))
                                .flatMap(acquire)
                                .defaultIfEmpty(answer))
                        .filter(answer -> !(answer instanceof Acquisition.Granted))
                        .toFuture(),
                true);
    }
}
