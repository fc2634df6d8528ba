package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import java.util.concurrent.CompletableFuture;
import reactor.core.publisher.Mono;

/** One charge that a store took. Its adjustments reach the store one after another. */
final class TakenCharge {

    private final Charge charge;
    private final Adjuster adjuster;
    private CompletableFuture<Long> chargedAt;
    private long charged;
    private boolean cancelled;

    TakenCharge(LimitStatus status, Adjuster adjuster) {
        this.charge = status.charge();
        this.adjuster = adjuster;
        this.chargedAt = CompletableFuture.completedFuture(status.time());
        this.charged = charge.cost();
    }

    Limit limit() {
        return charge.limit();
    }

    /** Makes the charge its true cost. */
    synchronized void settle(long cost) {
        if (!cancelled && cost != charged) {
            adjust(Math.max(0, charged - cost), Math.max(0, cost - charged), false);
            charged = cost;
        }
    }

    /** For a request that was cut short: it pays what it had run up, and gets nothing back. */
    synchronized void settleAtLeast(long cost) {
        settle(Math.max(charged, cost));
    }

    /** Gives all of it back, for good. */
    synchronized void cancel() {
        settle(0);
        cancelled = true;
    }

    /** Moves the charge to the present, so that its lease starts again. */
    synchronized void renew() {
        if (!cancelled) {
            adjust(charged, charged, true);
        }
    }

    /** Completes when the store has every adjustment so far, or has failed to take one. */
    synchronized Mono<Void> written() {
        return Mono.fromFuture(chargedAt, true).then();
    }

    private void adjust(long refund, long extra, boolean moves) {
        chargedAt = chargedAt.thenCompose(time -> adjuster.adjust(new Operation.Adjust(charge, time, refund, extra))
                .filter(result -> moves)
                .map(StoreResult::time)
                .defaultIfEmpty(time)
                .toFuture());
    }
}
