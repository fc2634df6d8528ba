package dev.sluice.internal.admission;

import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.Request;
import dev.sluice.request.Caller;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The limits that one decision covers: those of a route's filters that stand next to each other. */
public final class LimitChain {
    /** That of a route with the three filters. */
    public static final LimitChain WHOLE_POLICY = new LimitChain(EnumSet.allOf(Layer.class), List.of());

    private final Set<Layer> policyLayers;
    private final List<Limit> inline;

    public LimitChain(EnumSet<Layer> policyLayers, List<Limit> inline) {
        this.policyLayers = policyLayers;
        // A limit that is listed twice is charged once.
        Set<String> ids = new HashSet<>();
        this.inline = inline.stream().filter(limit -> ids.add(limit.id())).toList();
    }

    public boolean needsCaller(Policy policy) {
        for (Layer layer : policyLayers) {
            if (policy.needsCaller(layer)) {
                return true;
            }
        }
        return inline.stream().anyMatch(Limit::needsCaller);
    }

    public Set<Layer> policyLayers() {
        return policyLayers;
    }

    public List<Limit> inline() {
        return inline;
    }

    public boolean rejects(Caller caller, Policy policy) {
        return policyLayers.contains(Layer.KEY) && policy.rejects(caller);
    }

    /** Adds those of one layer that cover the request. */
    public void addLimits(Layer layer, Policy policy, Request request, Caller caller, List<Limit> limits) {
        if (policyLayers.contains(layer)) {
            limits.addAll(policy.limits(layer, request, caller));
        }
        for (Limit limit : inline) {
            if (limit.layer() == layer && limit.covers(request, caller)) {
                limits.add(limit);
            }
        }
    }
}
