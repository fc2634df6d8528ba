package dev.sluice.filter;

import dev.sluice.match.Charge;
import dev.sluice.policy.Layer;
import dev.sluice.policy.Limit;
import dev.sluice.request.AmbiguousRequestException;
import dev.sluice.request.Caller;
import dev.sluice.request.Request;
import dev.sluice.respond.Refusal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a request owes a chain.
 *
 * @param refusal its answer if it is turned away for something other than a limit
 */
record Bill(List<Charge> charges, @Nullable Refusal refusal) {

    /** Throws an {@link AmbiguousRequestException} if the request cannot be counted. */
    static Bill of(LimitChain chain, Visit visit, Request request, Caller caller) {
        if (chain.rejects(caller, visit.policy())) {
            return turnedAway(Refusal.unauthorized(), chain, visit, request);
        }
        return new Bill(
                Stream.of(Layer.values())
                        .flatMap(layer -> unpaid(layer, chain, visit, request, caller).stream())
                        .map(limit -> Charge.of(limit, request, caller))
                        .toList(),
                null);
    }

    /** It still spends the address's IP limits, or guessing keys would be free. */
    static Bill turnedAway(Refusal refusal, LimitChain chain, Visit visit, Request request) {
        List<Charge> charges = new ArrayList<>();
        for (Limit limit : unpaid(Layer.IP, chain, visit, request, Caller.ANONYMOUS)) {
            try {
                charges.add(Charge.of(limit, request, Caller.ANONYMOUS));
            } catch (AmbiguousRequestException e) {
                // This limit has no counter to charge, and the request goes nowhere.
            }
        }
        return new Bill(charges, refusal);
    }

    private static Collection<Limit> unpaid(
            Layer layer, LimitChain chain, Visit visit, Request request, Caller caller) {
        Map<String, Limit> byId = new LinkedHashMap<>();
        for (Limit limit : chain.limits(layer, visit.policy(), request, caller)) {
            if (!visit.hasPaid(limit)) {
                byId.putIfAbsent(limit.id(), limit);
            }
        }
        return byId.values();
    }
}
