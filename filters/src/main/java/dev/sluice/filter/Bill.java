package dev.sluice.filter;

import dev.sluice.decide.Decision;
import dev.sluice.decide.Standing;
import dev.sluice.match.Charge;
import dev.sluice.policy.Layer;
import dev.sluice.policy.Limit;
import dev.sluice.report.Decided;
import dev.sluice.report.Decided.Outcome;
import dev.sluice.request.Caller;
import dev.sluice.request.Request;
import dev.sluice.request.UncountableRequestException;
import dev.sluice.respond.Refusal;
import dev.sluice.respond.Waits;
import dev.sluice.settle.Settlement;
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
    static List<Limit> due(LimitChain chain, Visit visit, Request request, Caller caller, Layer... layers) {
        List<Limit> due = new ArrayList<>();
        for (Layer layer : layers) {
            chain.addLimits(layer, visit.policy(), request, caller, due);
        }
        due.removeIf(visit::hasPaid);
        visit.interventions().override(due, caller);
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
    static Bill turnedAway(Refusal refusal, LimitChain chain, Visit visit, Request request) {
        List<Limit> limits = due(chain, visit, request, Caller.ANONYMOUS, Layer.IP);
        return new Bill(Caller.ANONYMOUS, Charge.ofAll(limits, request, Caller.ANONYMOUS, limit -> true), refusal);
    }

    Decided decided(String route, LimitChain chain, Request request, Decision decision, long nanos) {
        Limit refusing = decision instanceof Decision.Refused
                ? Waits.binding(decision.standings().stream()
                                .filter(Standing::refuses)
                                .toList())
                        .limit()
                : null;
        Outcome outcome = refusing == null ? Outcome.ADMITTED : Outcome.REFUSED;
        if (decision instanceof Decision.Unavailable) {
            outcome = Outcome.UNAVAILABLE;
        } else if (refusing == null && refusal != null) {
            outcome = switch (refusal.status()) {
                case TOO_MANY_REQUESTS -> refusal.isBlock() ? Outcome.BLOCKED : Outcome.REJECTED;
                case SERVICE_UNAVAILABLE -> Outcome.UNAVAILABLE;
                default -> Outcome.REJECTED;
            };
        }
        return new Decided(
                route, chain.policyLayers(), request, caller, outcome, refusing, decision.standings(), nanos);
    }

    boolean needsSettling() {
        for (Charge charge : charges) {
            if (Settlement.isNeededBy(charge)) {
                return true;
            }
        }
        return false;
    }
}
