package dev.sluice.internal.lifecycle;

import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.limiter.SettledCharge;
import dev.sluice.internal.policy.Prices;
import dev.sluice.request.Caller;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A request that has ended.
 *
 * @param status what its client was answered; 0 if it got no answer
 * @param decisions in the order in which they were made
 * @param policy the version of the policy that made them; empty if there was none
 * @param billed what it has finally cost each meter and monthly limit
 * @param tokens null unless a limit counted its tokens
 * @param waitedNanos how long it queued for a place at its upstream
 */
public record RequestSummary(
        EndReason reason,
        int status,
        List<DecisionEvent> decisions,
        String policy,
        List<SettledCharge> billed,
        @Nullable Tokens tokens,
        long nanos,
        long waitedNanos) {

    /**
     * The tokens that a call to a model has used.
     *
     * @param prices null if the policy has none
     * @param isEstimate whether the upstream did not report all of them, in figures that add up
     * @param doubts the names of the figures that could not be explained
     */
    public record Tokens(
            Caller caller,
            @Nullable Prices prices,
            RequestOutcome.Usage usage,
            boolean isEstimate,
            List<String> doubts) {}

    /** The decisions as one; null if there was none. A later decision may know less of the caller. */
    public @Nullable DecisionEvent decision() {
        return decisions.stream()
                .reduce((earlier, later) -> later.after(earlier))
                .orElse(null);
    }
}
