package dev.sluice.report;

import dev.sluice.decide.Standing;
import dev.sluice.policy.Limit;
import dev.sluice.request.Caller;
import dev.sluice.request.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * One decision, with what it was about.
 *
 * @param limit for a refusal, the limit with the longest wait
 * @param nanos from the filter's start
 */
public record Decided(
        String route,
        Request request,
        Caller caller,
        Outcome outcome,
        @Nullable Limit limit,
        List<Standing> standings,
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
        for (Standing standing : standings) {
            if (standing.reading().isExceeded() && !standing.refuses()) {
                limits.add(standing.limit());
            }
        }
        return limits;
    }

    String limitName() {
        return limit == null ? "" : limit.name();
    }
}
