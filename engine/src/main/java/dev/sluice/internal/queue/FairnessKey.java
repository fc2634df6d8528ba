package dev.sluice.internal.queue;

import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.Request;
import dev.sluice.request.Caller;

/**
 * Who shares an upstream or a counter: a tenant, or an address.
 *
 * @param rank the place of its plan among the priorities, where zero goes first
 */
public record FairnessKey(int rank, String name) {
    public static FairnessKey of(Caller caller, Request request, Policy policy) {
        String name = caller.tenant() != null
                ? "tenant " + caller.tenant()
                : caller.user() != null
                        ? "user " + caller.user()
                        : request.address().network();
        return new FairnessKey(policy.platform().rankOf(caller.plan()), name);
    }
}
