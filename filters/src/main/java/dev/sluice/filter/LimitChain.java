package dev.sluice.filter;

import dev.sluice.policy.Layer;
import dev.sluice.policy.Limit;
import dev.sluice.policy.Policy;
import dev.sluice.request.Caller;
import dev.sluice.request.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The limits that one decision covers: those of a route's filters that stand next to each other. */
final class LimitChain {

    private final Set<Layer> policyLayers;
    private final List<Limit> inline;

    LimitChain(Set<Layer> policyLayers, List<Limit> inline) {
        this.policyLayers = Set.copyOf(policyLayers);
        this.inline = List.copyOf(inline);
    }

    boolean needsCaller(Policy policy) {
        return policyLayers.stream().anyMatch(policy::needsCaller)
                || inline.stream().anyMatch(Limit::needsCaller);
    }

    boolean rejects(Caller caller, Policy policy) {
        return policyLayers.contains(Layer.KEY) && policy.rejects(caller);
    }

    /** The limits of one layer that cover the request. */
    List<Limit> limits(Layer layer, Policy policy, Request request, Caller caller) {
        List<Limit> limits = new ArrayList<>();
        if (policyLayers.contains(layer)) {
            limits.addAll(policy.limits(layer, request, caller));
        }
        for (Limit limit : inline) {
            if (limit.layer() == layer && limit.coverage().covers(request, caller)) {
                limits.add(limit);
            }
        }
        return limits;
    }
}
