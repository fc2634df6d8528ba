package dev.sluice.match;

import dev.sluice.count.Quota;
import dev.sluice.policy.Limit;
import dev.sluice.request.Caller;
import dev.sluice.request.Request;

/** A cost against a counter. */
public record Charge(Limit limit, Counter counter, long cost) {

    /**
     * What the request owes a limit that covers it.
     *
     * @throws UncountableRequestException if it has no clear value for something that the limit counts by
     */
    public static Charge of(Limit limit, Request request, Caller caller) {
        String tenant = limit.perTenant() ? caller.tenant() : null;
        return new Charge(
                limit,
                Counter.of(limit, tenant, Subjects.of(limit, request, caller)),
                limit.cost().upFront(request));
    }

    public Quota quota() {
        return limit.quota();
    }

    /** False when even an unused counter would refuse it. */
    public boolean canEverFit() {
        return cost <= quota().capacity();
    }
}
