package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import reactor.core.publisher.Mono;

/** One charge that a store took. Its adjustments reach the store one after another. */
final class TakenCharge {

    private final Charge charge;
    private final Adjuster adjuster;
    private CompletableFuture<Long> chargedAt;
    private long charged;

    TakenCharge(LimitStatus status, Adjuster adjuster) {
        this.charge = status.charge();
        this.adjuster = adjuster;
        this.chargedAt = CompletableFuture.completedFuture(status.time());
        this.charged = charge.cost();
    }

    Charge charge() {
        return charge;
    }

    /** Makes the charge its true cost. */
    synchronized void settle(long cost) {
        if (cost != charged) {
            long before = charged;
            adjust(time -> Operation.Adjust.settling(charge, time, before, cost), false);
            charged = cost;
        }
    }

    /** Moves a slot that is still held to the present, so that its lease starts again. */
    synchronized void renew() {
        if (charged > 0) {
            adjust(time -> Operation.Adjust.renewing(charge, time), true);
        }
    }

    /** Completes when the store has every adjustment so far, or has failed to take one. */
    synchronized Mono<Void> written() {
        return Mono.fromFuture(chargedAt, true).then();
    }

    private void adjust(Function<Long, Operation.Adjust> adjustment, boolean moves) {
        chargedAt = chargedAt.thenCompose(time -> adjuster.adjust(adjustment.apply(time))
                .filter(result -> moves)
                .map(StoreResult::time)
                .defaultIfEmpty(time)
                .toFuture());
    }
}
