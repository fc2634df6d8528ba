package dev.sluice.internal.waiting;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Marker;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.Adjuster;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.RequestLoop;
import java.util.List;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * One queue's hold on its counter's {@link Marker#TURN}. While it has that, other replicas take nothing from the counter. So their
 * small calls cannot starve its large one. It is used under the lock of the queues.
 */
final class Turn {
    private final WaitQueues queues;
    private @Nullable Charge held;
    private long chargedAt;

    /** That of the store which gave the turn, or in an outage of the fallback. */
    private Adjuster adjuster = adjustment -> Mono.empty();

    private long heldSince;
    private long renewedAt;
    private boolean isAsking;

    /** How often the turn has been released. An answer from before that is of no use. */
    private int releases;

    Turn(WaitQueues queues) {
        this.queues = queues;
    }

    boolean isHeld() {
        return held != null;
    }

    long heldFor() {
        return queues.now() - heldSince;
    }

    /** Takes the turn unless another replica has it, or renews its lease when that is due. */
    void hold(Charge charge, RequestLoop loop, Runnable whenTaken) {
        if (isAsking || (held != null && queues.now() - renewedAt < Marker.TURN.micros() / 4)) {
            return;
        }
        Charge marker = Marker.TURN.beside(charge);
        Mono<Long> time = held == null
                ? queues.limiter
                        .acquire(List.of(marker), loop)
                        .ofType(Acquisition.Granted.class)
                        .doOnNext(granted -> queues.locked(() -> adjuster = granted.adjuster()))
                        .flatMapIterable(Acquisition.Granted::taken)
                        .next()
                        .map(LimitStatus::time)
                : adjuster.adjust(Operation.Adjust.renewing(marker, chargedAt)).map(StoreResult::time);
        int releasesBefore = releases;
        isAsking = true;
        time.onErrorComplete()
                .singleOptional()
                .subscribe(taken -> queues.locked(() -> {
                    isAsking = false;
                    if (taken.isEmpty()) {
                        return;
                    }
                    boolean isNew = held == null;
                    held = marker;
                    chargedAt = taken.get();
                    renewedAt = queues.now();
                    if (releases != releasesBefore) {
                        release();
                    } else if (isNew) {
                        heldSince = renewedAt;
                        whenTaken.run();
                    }
                }));
    }

    void release() {
        releases++;
        if (held != null) {
            adjuster.adjust(Operation.Adjust.settling(held, chargedAt, 1, 0)).subscribe();
            held = null;
        }
    }
}
