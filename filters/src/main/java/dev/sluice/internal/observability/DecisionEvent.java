package dev.sluice.internal.observability;

import dev.sluice.internal.limiter.LimitStatus;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.request.Request;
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
 * @param limit for a refusal, the limit with the longest wait
 * @param nanos from the filter's start
 */
public record DecisionEvent(
        String route,
        Set<Layer> layers,
        Request request,
        Caller caller,
        Outcome outcome,
        @Nullable Limit limit,
        List<LimitStatus> statuses,
        long nanos) {
    /** What became of the request. */
    public enum Outcome {
        ADMITTED,
        /** By a limit. */
        REFUSED,
        /** By an operator. */
        BLOCKED,
        /** For its own fault, such as a missing key. */
        REJECTED,
        /** For the gateway's. */
        UNAVAILABLE;

        private final String word = name().toLowerCase(Locale.ROOT);

        @Override
        public String toString() {
            return word;
        }
    }

    /** The shadow limits that would have refused it. */
    public List<Limit> shadowRefusals() {
        List<Limit> limits = new ArrayList<>(0);
        for (LimitStatus status : statuses) {
            if (status.reading().isExceeded() && !status.refuses()) {
                limits.add(status.limit());
            }
        }
        return limits;
    }

    /** Together with an earlier decision of the same request, which admitted it. */
    DecisionEvent after(DecisionEvent earlier) {
        Set<Layer> all = Stream.concat(earlier.layers.stream(), layers.stream()).collect(Collectors.toSet());
        return new DecisionEvent(
                route,
                all,
                request,
                caller.equals(Caller.ANONYMOUS) ? earlier.caller : caller,
                outcome,
                limit,
                statuses,
                nanos);
    }

    String limitName() {
        return limit == null ? "" : limit.name();
    }
}
