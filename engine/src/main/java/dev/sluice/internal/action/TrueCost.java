package dev.sluice.internal.action;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.UncountableRequestException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a worker says that an action has cost. A charge that it says nothing of stays as it is. */
public record TrueCost(
        boolean isRefund,
        @Nullable Long cost,
        @Nullable Long inputTokens,
        @Nullable Long outputTokens) {
    /** The work has not been done, so another attempt with its id has to pay. */
    public static final TrueCost REFUND = new TrueCost(true, null, null, null);

    /** Takes the call as the action was acquired, for a figure that is left out. */
    long of(Charge charge, ModelCall call) {
        if (isRefund || charge.quota().isInFlight()) {
            return 0;
        }
        if (hasTokens() && charge.limit().cost() instanceof Cost.PerToken perToken) {
            return perToken.of(
                    call,
                    TokenUsage.of(
                            requireNonNullElse(inputTokens, call.inputTokens()),
                            requireNonNullElse(outputTokens, Math.max(0, call.outputCap()))));
        }
        return cost != null && charge.limit().takesAStatedCost(call.hasFigures()) ? cost : charge.cost();
    }

    /** Refuses figures in a unit that none of the charges is in, which would use up the permit's one settlement for nothing. */
    void check(List<Charge> charges, ModelCall call) {
        List<Limit> limits = charges.stream()
                .filter(charge -> !charge.quota().isInFlight())
                .map(Charge::limit)
                .toList();
        boolean takesTokens = limits.stream().anyMatch(limit -> limit.cost() instanceof Cost.PerToken);
        boolean takesACost = limits.stream().anyMatch(limit -> limit.takesAStatedCost(call.hasFigures()));
        if (!limits.isEmpty()
                && (cost != null || hasTokens())
                && !(cost != null && takesACost)
                && !(hasTokens() && takesTokens)) {
            throw new UncountableRequestException("The permit's limits need "
                    + (takesACost ? "cost" : "input-tokens and output-tokens") + ". It has not been settled.");
        }
    }

    private boolean hasTokens() {
        return inputTokens != null || outputTokens != null;
    }
}
