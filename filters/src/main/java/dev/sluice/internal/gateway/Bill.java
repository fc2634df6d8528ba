package dev.sluice.internal.gateway;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.LimitStatus;
import dev.sluice.internal.limiter.Permit;
import dev.sluice.internal.observability.DecisionEvent;
import dev.sluice.internal.observability.DecisionEvent.Outcome;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.response.Waits;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a request owes a chain.
 *
 * @param refusal its answer if it is turned away for something other than a limit
 */
record Bill(Caller caller, List<Charge> charges, @Nullable Refusal refusal) {

    /** The limits of these layers that cover the request and that it has not paid. */
    static List<Limit> due(LimitChain chain, RequestState state, Request request, Caller caller, Layer... layers) {
        List<Limit> due = new ArrayList<>();
        for (Layer layer : layers) {
            chain.addLimits(layer, state.policy(), request, caller, due);
        }
        due.removeIf(state::hasPaid);
        state.interventions().override(due, caller);
        return due;
    }

    /** Throws an {@link UncountableRequestException} if a limit that is enforced cannot count the request. */
    static Bill of(List<Limit> limits, Request request, Caller caller) {
        return new Bill(
                caller,
                Charge.ofAll(limits, request, caller, limit -> limit.quota().shadow()),
                null);
    }

    /** It still spends the address's IP limits, or guessing keys would be free. */
    static Bill turnedAway(Refusal refusal, LimitChain chain, RequestState state, Request request) {
        List<Limit> limits = due(chain, state, request, Caller.ANONYMOUS, Layer.IP);
        return new Bill(Caller.ANONYMOUS, Charge.ofAll(limits, request, Caller.ANONYMOUS, limit -> true), refusal);
    }

    DecisionEvent decided(String route, LimitChain chain, Request request, Acquisition decision, long nanos) {
        Limit refusing = decision instanceof Acquisition.Refused
                ? Waits.binding(decision.statuses().stream()
                                .filter(LimitStatus::refuses)
                                .toList())
                        .limit()
                : null;
        Outcome outcome = refusing == null ? Outcome.ADMITTED : Outcome.REFUSED;
        if (decision instanceof Acquisition.Unavailable) {
            outcome = Outcome.UNAVAILABLE;
        } else if (refusing == null && refusal != null) {
            outcome = switch (refusal.status()) {
                case TOO_MANY_REQUESTS -> refusal.isBlock() ? Outcome.BLOCKED : Outcome.REJECTED;
                case SERVICE_UNAVAILABLE -> Outcome.UNAVAILABLE;
                default -> Outcome.REJECTED;
            };
        }
        return new DecisionEvent(
                route, chain.policyLayers(), request, caller, outcome, refusing, decision.statuses(), nanos);
    }

    boolean needsSettling() {
        for (Charge charge : charges) {
            if (Permit.isNeededBy(charge)) {
                return true;
            }
        }
        return false;
    }
}
