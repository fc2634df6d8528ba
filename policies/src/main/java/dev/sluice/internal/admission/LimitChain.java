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
import java.util.function.Predicate;

/** The limits that one decision covers: those of a route's filters that stand next to each other. */
public final class LimitChain {
    /** The chain of a route with the three filters. */
    public static final LimitChain WHOLE_POLICY = of(EnumSet.allOf(Layer.class), List.of());

    /** The chain of {@code RateLimitStatus}, which spends the IP layer only, yet has to know who is calling. */
    public static final LimitChain STATUS = new LimitChain(EnumSet.of(Layer.IP), List.of(), true);

    private final Set<Layer> policyLayers;
    private final List<Limit> inline;
    private final boolean checksKey;
    private final boolean alwaysNeedsCaller;

    private LimitChain(Set<Layer> policyLayers, List<Limit> inline, boolean checksKey) {
        this.policyLayers = policyLayers;
        // A limit that is listed twice is charged once.
        Set<String> ids = new HashSet<>();
        this.inline = inline.stream().filter(limit -> ids.add(limit.id())).toList();
        this.checksKey = checksKey;
        this.alwaysNeedsCaller = checksKey || inline.stream().anyMatch(Limit::needsCaller);
    }

    public static LimitChain of(Set<Layer> policyLayers, List<Limit> inline) {
        return new LimitChain(policyLayers, inline, policyLayers.contains(Layer.KEY));
    }

    /** The same limits without {@code anonymous: reject}, for requests of which it is not known whether they had a key. */
    public LimitChain withoutKeyCheck() {
        return new LimitChain(policyLayers, inline, false);
    }

    boolean needsCaller(Policy policy) {
        for (Layer layer : policyLayers) {
            if (policy.needsCaller(layer)) {
                return true;
            }
        }
        return alwaysNeedsCaller;
    }

    public Set<Layer> policyLayers() {
        return policyLayers;
    }

    public List<Limit> inline() {
        return inline;
    }

    boolean rejects(Caller caller, Policy policy) {
        return checksKey && policy.rejects(caller);
    }

    /** Adds those of one layer that cover the request. */
    void addLimits(
            Layer layer,
            Policy policy,
            Request request,
            Caller caller,
            Predicate<Limit> isOverridden,
            List<Limit> limits) {
        if (policyLayers.contains(layer)) {
            limits.addAll(policy.limits(layer, request, caller, isOverridden));
        }
        for (Limit limit : inline) {
            if (limit.layer() == layer && limit.covers(request, caller)) {
                limits.add(limit);
            }
        }
    }
}
