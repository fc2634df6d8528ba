package dev.sluice.internal.observability;

import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.policy.Prices;
import dev.sluice.request.Caller;
import org.jspecify.annotations.Nullable;

/**
 * The tokens that a call to a model has used.
 *
 * @param prices null if the policy has none
 * @param isEstimate whether the upstream did not report all of them
 */
public record UsageEvent(Caller caller, @Nullable Prices prices, RequestOutcome.Usage usage, boolean isEstimate) {

    /** The attribute of an exchange that has the future of its event. */
    public static final String ATTRIBUTE = UsageEvent.class.getName();
}
