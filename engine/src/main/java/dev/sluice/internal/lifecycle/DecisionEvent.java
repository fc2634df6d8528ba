package dev.sluice.internal.lifecycle;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.waiting.Waiter;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One decision, with what it was about.
 *
 * @param layers those of the policy that it enforced
 * @param charges those that were asked for
 * @param nanos how long it took from the filter's start, without its wait
 * @param waited null unless it waited for a limit
 */
public record DecisionEvent(
        String route,
        Set<Layer> layers,
        Request request,
        Caller caller,
        List<Charge> charges,
        Decision decision,
        long nanos,
        Waiter.@Nullable Wait waited) {

    /** The kind of decision, in the word that metrics, traces and the log have for it. */
    public enum Outcome {
        ADMITTED,
        REPEATED,
        REFUSED,
        BLOCKED,
        REJECTED,
        UNAVAILABLE,
        SHED;

        private final String word = name().toLowerCase(Locale.ROOT);

        @Override
        public String toString() {
            return word;
        }
    }

    public Outcome outcome() {
        if (decision instanceof Decision.Admitted) {
            return Outcome.ADMITTED;
        }
        if (decision instanceof Decision.Refused) {
            return Outcome.REFUSED;
        }
        if (decision instanceof Decision.Repeated) {
            return Outcome.REPEATED;
        }
        if (decision instanceof Decision.Blocked) {
            return Outcome.BLOCKED;
        }
        if (decision instanceof Decision.Shed) {
            return Outcome.SHED;
        }
        return decision instanceof Decision.Rejected ? Outcome.REJECTED : Outcome.UNAVAILABLE;
    }

    /** The limit with the longest wait; null unless the request was refused. */
    public @Nullable Limit limit() {
        return decision instanceof Decision.Refused refused ? refused.binding().limit() : null;
    }

    /** The shadow limits that would have refused it. */
    public List<Limit> shadowRefusals() {
        List<Limit> limits = new ArrayList<>(0);
        for (LimitStatus status : decision.statuses()) {
            if (status.reading().isExceeded() && !status.refuses()) {
                limits.add(status.limit());
            }
        }
        return limits;
    }

    /** This event joined with an earlier one of the same request, which admitted it. */
    DecisionEvent after(DecisionEvent earlier) {
        Set<Layer> all = Stream.concat(earlier.layers.stream(), layers.stream()).collect(Collectors.toSet());
        return new DecisionEvent(
                route,
                all,
                request,
                caller.equals(Caller.ANONYMOUS) ? earlier.caller : caller,
                charges,
                decision,
                nanos,
                waited == null ? earlier.waited : waited);
    }

    public String limitName() {
        Limit limit = limit();
        return limit == null ? "" : limit.name();
    }
}
