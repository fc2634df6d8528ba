package dev.sluice.internal.admission;

import static java.util.Objects.requireNonNull;

import dev.sluice.request.Caller;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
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
    public record Need(Set<String> fields, boolean modelCall) {
        public static final Need NOTHING = new Need(Set.of(), false);
        static final Need MODEL_CALL = new Need(Set.of(), true);

        public boolean isNothing() {
            return fields.isEmpty() && !modelCall;
        }
    }

    /**
     * The plan for what a request owes. A charge that can never fit is not asked for. If its limit is enforced, nor are the others, and its counter is only read.
     */
    static Plan of(Caller caller, List<Charge> owed, Instant now, Function<List<LimitStatus>, Decision> unlessRefused) {
        if (Charge.canAllFit(owed)) {
            return new Plan(Need.NOTHING, caller, withPauses(owed), List.of(), unlessRefused);
        }
        long time = ChronoUnit.MICROS.between(Instant.EPOCH, now);
        List<LimitStatus> neverFit = owed.stream()
                .filter(charge -> !charge.canEverFit())
                .map(charge -> new LimitStatus(charge, Reading.neverFitting(charge.quota()), time))
                .toList();
        if (!LimitStatus.anyRefuses(neverFit)) {
            return new Plan(
                    Need.NOTHING,
                    caller,
                    withPauses(owed.stream().filter(Charge::canEverFit).toList()),
                    neverFit,
                    unlessRefused);
        }
        List<Charge> readings = neverFit.stream()
                .filter(status -> status.refuses() && status.charge().quota().capacity() > 0)
                .map(status -> status.charge().withCost(0))
                .toList();
        return new Plan(Need.NOTHING, caller, readings, neverFit, unlessRefused);
    }

    /** Adds a check of the marker for each counter that can be paused. */
    private static List<Charge> withPauses(List<Charge> charges) {
        List<Charge> all = charges;
        for (Charge charge : charges) {
            if (!charge.limit().pauseOn().isEmpty()) {
                all = Stream.concat(
                                all.stream(),
                                Stream.of(Marker.PAUSE.beside(charge).check()))
                        .toList();
            }
        }
        return all;
    }

    /** The same for an action with an id. An action that is not admitted whatever the store says may still be a repeat. */
    public Plan withId(Charge id) {
        Charge asked = mayAdmit() ? id : id.check();
        return new Plan(
                need, caller, Stream.concat(charges.stream(), Stream.of(asked)).toList(), neverFit, unlessRefused);
    }

    static Plan needing(Need need, Caller caller) {
        return new Plan(need, caller, List.of(), List.of(), null);
    }

    /** Whether a limit refuses it whatever the store says, and it cannot be a repeat. */
    public boolean isRefusedWithoutTheStore() {
        return LimitStatus.anyRefuses(neverFit) && !Marker.takesAnId(charges);
    }

    /** Whether the request goes on if its charges fit. */
    public boolean mayAdmit() {
        return decide(List.of()) instanceof Decision.Admitted;
    }

    /** The decision, given what the store said of the charges. */
    public Decision decide(List<LimitStatus> statuses) {
        List<LimitStatus> all = Marker.fold(neverFit.isEmpty() ? statuses : withThoseThatNeverFit(statuses));
        if (!LimitStatus.anyRefuses(all)) {
            return requireNonNull(unlessRefused).apply(all);
        }
        for (LimitStatus status : all) {
            if (status.refuses() && Marker.of(status.charge()) == Marker.ID) {
                return new Decision.Repeated(all);
            }
        }
        return new Decision.Refused(all);
    }

    /** Adds the charges that can never fit, with what remains of the counters that were read. */
    private List<LimitStatus> withThoseThatNeverFit(List<LimitStatus> statuses) {
        Map<Counter, LimitStatus> all = new LinkedHashMap<>();
        statuses.forEach(status -> all.put(status.charge().counter(), status));
        neverFit.forEach(never -> all.merge(
                never.charge().counter(),
                never,
                (read, same) -> read.of(never.charge()).heldFor(never.reading().waitMicros())));
        return List.copyOf(all.values());
    }
}
