package dev.sluice.internal.admission;

import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.ActionCall;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The rules by which a request meets one chain of limits, at one moment.
 *
 * @param leftOut the limits that are not to be charged, such as those which the request has paid in an earlier chain
 */
public record Admission(
        Policy policy, Interventions interventions, LimitChain chain, Instant now, Predicate<Limit> leftOut) {

    private static final List<Layer> ALL_LAYERS = List.of(Layer.values());

    /** Whether who is calling makes a difference. If not, {@link #blockedOrAnonymous} is all that has to be known. */
    public boolean needsCaller(Request request) {
        return chain.needsCaller(policy) && interventions.blockOn(request.address(), now) == null;
    }

    /** The caller to plan for, given the owners of a request's keys. A blocked key is refused on every route. A
     * request from a blocked address is its key's too, so that the operator sees whom the block has hit.
     */
    public Caller blockedOrAnonymous(Request request, Supplier<List<Caller>> keyOwners) {
        boolean isAddressBlocked = interventions.blockOn(request.address(), now) != null;
        return !isAddressBlocked && !interventions.blocksCallers()
                ? Caller.ANONYMOUS
                : keyOwners.get().stream()
                        .filter(owner -> isAddressBlocked || interventions.blockOn(owner, policy, now) != null)
                        .findFirst()
                        .orElse(Caller.ANONYMOUS);
    }

    public Plan plan(Request request, Caller caller) {
        Plan blocked = blocked(request, caller);
        if (blocked != null) {
            return blocked;
        }
        Caller counted = counted(caller);
        if (request.path().isUnclear()) {
            return reject(request, counted, Rejection.UNCLEAR_PATH);
        }
        ActionCall action = request.action();
        if (action != null && counted.equals(Caller.ANONYMOUS) && policy.dependsOnTheTenant(action.name())) {
            return reject(request, counted, Rejection.NO_TENANT);
        }
        if (action == null && chain.rejects(counted, policy) && !request.isPreflight()) {
            return reject(request, counted, Rejection.NO_KEY);
        }
        List<Limit> limits = limits(ALL_LAYERS, request, counted);
        for (Limit limit : limits) {
            if (limit.needsBody() && request.hasUnread(limit.bodyFields())) {
                return Plan.needing(
                        new Plan.Need(
                                limits.stream()
                                        .flatMap(one -> one.bodyFields().stream())
                                        .collect(Collectors.toSet()),
                                false),
                        counted);
            }
            if (limit.needsModelCall() && request.hasUnreadModelCall()) {
                return Plan.needing(Plan.Need.MODEL_CALL, counted);
            }
        }
        try {
            List<Charge> owed = Charge.ofAll(
                    limits, request, counted, limit -> limit.quota().shadow());
            return Plan.of(counted, owed, now, Decision.Admitted::new);
        } catch (UncountableRequestException why) {
            return reject(request, counted, Rejection.of(why));
        }
    }

    /**
     * The plan for a request that is turned away. It still spends its address's IP limits, or guessing keys would be
     * free.
     */
    public Plan reject(Request request, Caller caller, Rejection why) {
        Plan blocked = blocked(request, caller);
        if (blocked != null) {
            return blocked;
        }
        List<Limit> limits = limits(List.of(Layer.IP), request, Caller.ANONYMOUS);
        return Plan.of(caller, Charge.ofAll(limits, request, Caller.ANONYMOUS, limit -> true), now, why::decision);
    }

    /** The plan for those IP limits that can refuse a request before its caller is known or its body is read. */
    public Plan planForAddress(Request request, Caller caller) {
        Plan blocked = blocked(request, caller);
        if (blocked != null) {
            return blocked;
        }
        List<Limit> limits = limits(List.of(Layer.IP), request, Caller.ANONYMOUS);
        limits.removeIf(limit -> !limit.guardsAddress());
        return Plan.of(
                caller, Charge.ofAll(limits, request, Caller.ANONYMOUS, limit -> true), now, Decision.Admitted::new);
    }

    /** The limits that would cover a request, if this gateway did not leave them out. */
    public List<Limit> limitsLeftOutByThePolicy(Request request, Caller caller) {
        List<Limit> limits = new ArrayList<>();
        ALL_LAYERS.forEach(layer -> chain.addLimits(layer, policy, request, counted(caller), limit -> false, limits));
        return limits.stream().filter(policy::leavesOut).toList();
    }

    /** The limits that cover a request, with the numbers of any override. */
    public List<Limit> limits(Request request, Caller caller) {
        return limits(ALL_LAYERS, request, counted(caller));
    }

    private List<Limit> limits(List<Layer> layers, Request request, Caller caller) {
        List<Limit> limits = new ArrayList<>();
        for (Layer layer : layers) {
            chain.addLimits(layer, policy, request, caller, interventions.overriding(caller, now), limits);
        }
        limits.removeIf(limit -> leftOut.test(limit) || policy.leavesOut(limit));
        interventions.override(limits, caller, now);
        policy.align(limits, caller);
        return limits;
    }

    private Caller counted(Caller caller) {
        return chain.needsCaller(policy) ? caller : Caller.ANONYMOUS;
    }

    /**
     * The plan for a blocked caller; null if no block holds. A chain that does not identify callers knows them only by
     * their keys.
     */
    private @Nullable Plan blocked(Request request, Caller caller) {
        Caller known = caller.key() == null ? counted(caller) : caller;
        Intervention block = interventions.blockOn(request.address(), known, policy, now);
        return block == null ? null : Plan.of(known, List.of(), now, none -> new Decision.Blocked(block));
    }
}
