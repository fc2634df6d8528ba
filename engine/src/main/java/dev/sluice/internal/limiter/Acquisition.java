package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import java.util.ArrayList;
import java.util.List;
import reactor.core.publisher.Mono;

/** A rate limiter's answer to some charges. */
public sealed interface Acquisition {

    /** Where the charges stand. A limit that failed open has no status. */
    List<LimitStatus> statuses();

    /**
     * The charges are taken, except those of shadow limits that had no room.
     *
     * @param unchecked the charges of limits that failed open, and are counted all the same. Their readings say nothing
     */
    record Granted(List<LimitStatus> statuses, List<LimitStatus> unchecked, Adjuster adjuster) implements Acquisition {

        /** The answer where there is no charge. */
        static final Mono<Acquisition> NOTHING =
                Mono.just(new Granted(List.of(), List.of(), adjustment -> Mono.empty()));

        public List<LimitStatus> taken() {
            List<LimitStatus> taken = new ArrayList<>(statuses);
            taken.addAll(unchecked);
            taken.removeIf(
                    status -> status.reading().isExceeded() || status.charge().cost() == 0);
            return taken;
        }

        /** Gives the charges back. The result completes when the store has that, or has failed to take it. */
        public Mono<Void> refund() {
            return Mono.when(taken().stream()
                    .map(status -> adjuster.adjust(Operation.Adjust.refunding(status)))
                    .toList());
        }
    }

    /** At least one limit has no room, and nothing was taken. */
    record Denied(List<LimitStatus> statuses) implements Acquisition {}

    /** The store could not be asked, and a limit fails closed or the gateway is overloaded. */
    record Failed(String why) implements Acquisition {

        @Override
        public List<LimitStatus> statuses() {
            return List.of();
        }
    }

    /** What this answer means for the request whose plan had the charges. */
    default Decision decide(Plan plan) {
        return this instanceof Failed failed && !plan.isRefusedWithoutTheStore()
                ? new Decision.Unavailable(failed.why(), List.of())
                : plan.decide(statuses());
    }

    static Acquisition of(List<Charge> charges, StoreResult result, Adjuster adjuster) {
        List<LimitStatus> statuses = LimitStatus.of(charges, result.readings(), result.time());
        return LimitStatus.anyRefuses(statuses) ? new Denied(statuses) : new Granted(statuses, List.of(), adjuster);
    }
}
