package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** What a request holds of one counter: its first charge, and each increase that a stream has taken since. */
final class CounterReservation {

    private final Charge charge;
    private final List<Part> parts = new ArrayList<>(1);

    /** How much the request may use before it has to take more. */
    private long allowed;

    private boolean isRefunded;

    CounterReservation(LimitStatus status, Adjuster adjuster) {
        this.charge = status.charge();
        add(status, adjuster);
    }

    /** The first charge. */
    Charge charge() {
        return charge;
    }

    /**
     * Takes more of a budget that a stream has outrun or, if less remains, the rest of it. The result is empty if that is
     * granted, and null if nothing has to be asked. Any other limit that the stream has outrun goes into debt.
     */
    @Nullable
    Mono<Acquisition> increase(RequestOutcome.Usage soFar, Function<List<Charge>, Mono<Acquisition>> acquire) {
        if (isRefunded || !(charge.limit().cost() instanceof Cost.PerToken cost) || soFar.costUnder(cost) <= allowed) {
            return null;
        }
        long shortfall = soFar.costUnder(cost) - allowed;
        long ahead = soFar.stepUnder(cost);
        if (ahead == 0 || !endsStreams(charge)) {
            allowed += shortfall + ahead;
            settle(soFar.costUnder(cost));
            return null;
        }
        long capacity = charge.quota().capacity();
        Charge more = new Charge(
                charge.limit(), charge.counter(), Math.min(shortfall + ahead, capacity), Math.min(shortfall, capacity));
        // The stream's own debt would refuse it, although other calls may have left room since.
        parts.forEach(part -> part.settle(part.usable));
        return written()
                .then(Mono.defer(() -> acquire.apply(List.of(more))))
                .doOnNext(answer -> {
                    if (answer instanceof Acquisition.Granted granted) {
                        granted.taken().forEach(status -> add(status, granted.adjuster()));
                        allowed += granted.taken().isEmpty() ? more.cost() : 0;
                    }
                })
                .filter(answer -> !(answer instanceof Acquisition.Granted));
    }

    private void add(LimitStatus status, Adjuster adjuster) {
        Part part = new Part(status, adjuster);
        parts.add(part);
        allowed += part.usable;
    }

    private static boolean endsStreams(Charge charge) {
        return charge.quota().isBudget() && charge.quota().canRefuse();
    }

    /** Makes the parts add up to the true cost. What is given back comes from the latest part. */
    void settle(long cost) {
        long rest = isRefunded ? 0 : cost;
        for (int i = 0; i < parts.size(); i++) {
            long own = i == parts.size() - 1 ? rest : Math.min(rest, parts.get(i).usable);
            parts.get(i).settle(own);
            rest -= own;
        }
    }

    /** Gives the charge back, for good. */
    void refund() {
        isRefunded = true;
        settle(0);
    }

    /** Moves an in-flight slot to the present, so that its lease starts again. */
    void renew() {
        if (!isRefunded && charge.quota().isInFlight()) {
            parts.get(0).adjust(time -> Operation.Adjust.renewing(charge, time), true);
        }
    }

    /** Completes when the store has every adjustment so far, or has failed to take one. */
    Mono<Void> written() {
        return Mono.when(parts.stream()
                .map(part -> Mono.fromFuture(part.chargedAt, true))
                .toList());
    }

    /** One charge that a store took. Its adjustments reach the store one after another. */
    private static final class Part {
        private final Charge charge;
        private final Adjuster adjuster;

        /** How much of the charge may be used. It leaves out what a budget had no room for. */
        private final long usable;

        private CompletableFuture<Long> chargedAt;
        private long charged;

        Part(LimitStatus status, Adjuster adjuster) {
            this.charge = status.charge();
            this.adjuster = adjuster;
            this.chargedAt = CompletableFuture.completedFuture(status.chargedAt());
            this.usable = charge.cost()
                    - (endsStreams(charge) ? Math.min(status.reading().debt(), charge.cost()) : 0);
            this.charged = charge.cost();
        }

        void settle(long cost) {
            long before = charged;
            charged = cost;
            if (cost != before) {
                adjust(time -> Operation.Adjust.settling(charge, time, before, cost), false);
            }
        }

        void adjust(Function<Long, Operation.Adjust> adjustment, boolean moves) {
            chargedAt = chargedAt.thenCompose(time -> adjuster.adjust(adjustment.apply(time))
                    .filter(result -> moves)
                    .map(StoreResult::time)
                    .defaultIfEmpty(time)
                    .toFuture());
        }
    }
}
