package dev.sluice.internal.admission;

import static java.util.Objects.requireNonNull;

import dev.sluice.request.Caller;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The charges to ask a store for, and how its answer becomes a request's decision. It is not a tenant's plan.
 *
 * @param need what has to be read first. If there is something, this plan decides nothing: read that, and plan again
 * @param charges each of which can fit. A store has to take all or none
 */
public record Plan(
        Need need,
        Caller caller,
        List<Charge> charges,
        List<LimitStatus> neverFit,
        @Nullable Function<List<LimitStatus>, Decision> unlessRefused) {

    /** What has to be read of a request before it can be planned for. */
    public enum Need {
        NOTHING,
        BODY,
        MODEL_CALL
    }

    /**
     * The plan for what a request owes. A charge that can never fit is not asked for. If its limit is enforced, nor are
     * the others.
     */
    static Plan of(Caller caller, List<Charge> owed, Instant now, Function<List<LimitStatus>, Decision> unlessRefused) {
        if (Charge.canAllFit(owed)) {
            return new Plan(Need.NOTHING, caller, owed, List.of(), unlessRefused);
        }
        long time = ChronoUnit.MICROS.between(Instant.EPOCH, now);
        List<LimitStatus> neverFit = owed.stream()
                .filter(charge -> !charge.canEverFit())
                .map(charge -> new LimitStatus(charge, Reading.neverFitting(charge.quota()), time))
                .toList();
        List<Charge> others = LimitStatus.anyRefuses(neverFit)
                ? List.of()
                : owed.stream().filter(Charge::canEverFit).toList();
        return new Plan(Need.NOTHING, caller, others, neverFit, unlessRefused);
    }

    static Plan needing(Need need, Caller caller) {
        return new Plan(need, caller, List.of(), List.of(), null);
    }

    /** The decision, given what the store said of the charges. */
    public Decision decide(List<LimitStatus> statuses) {
        List<LimitStatus> all = neverFit.isEmpty()
                ? statuses
                : Stream.concat(statuses.stream(), neverFit.stream()).toList();
        return LimitStatus.anyRefuses(all)
                ? new Decision.Refused(all)
                : requireNonNull(unlessRefused).apply(all);
    }
}
