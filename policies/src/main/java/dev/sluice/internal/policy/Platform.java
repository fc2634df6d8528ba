package dev.sluice.internal.policy;

import dev.sluice.request.Caller;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What {@code platform.yaml} says.
 *
 * @param plans by name, in lower case
 * @param rejectsAnonymous whether callers without a plan get a 401
 * @param priorities plans, of which the first is the last to be shed
 * @param visibility that of the gateway which has read it
 */
public record Platform(
        LimitIndex ip,
        Map<String, LimitIndex> plans,
        LimitIndex endpoints,
        LimitIndex meters,
        boolean rejectsAnonymous,
        @Nullable Prices prices,
        ZoneId timeZone,
        List<String> priorities,
        List<ResponseFormat> responses,
        Visibility visibility) {
    public Platform withPlans(Map<String, LimitIndex> others) {
        return new Platform(
                ip,
                Collections.unmodifiableMap(others),
                endpoints,
                meters,
                rejectsAnonymous,
                prices,
                timeZone,
                priorities,
                responses,
                visibility);
    }

    /** The limits of a tenant on a plan, without the meters. */
    public List<Limit> limitsOn(String plan, Tenant.Changes own) {
        List<Limit> limits = new ArrayList<>(ip.all());
        limits.addAll(plans.getOrDefault(plan, LimitIndex.EMPTY).all());
        limits.addAll(endpoints.all());
        limits.removeIf(own::replace);
        limits.addAll(own.limits());
        return limits;
    }

    /** Why a limit cannot have a number here; null if it can. A limit that this gateway could then not enforce would be left out. */
    public @Nullable String objectionTo(LimitNumber number, Limit limit) {
        String why = number.objectionTo(limit);
        if (why != null || !visibility.isHeadOnly() || number.isUnlimited() || visibility.lackedBy(limit) != null) {
            return why;
        }
        String lacked = visibility.lackedBy(limit.withCount(number.count(), number.origin()));
        return lacked == null
                ? null
                : "with this number the limit needs " + lacked + ", which --decide-for does not have";
    }

    /** A plan's place in the queue for an overloaded upstream, where zero goes first. */
    public int rankOf(String plan) {
        int listed = priorities.indexOf(plan);
        return listed >= 0 ? listed : priorities.size() + (plan.equals(Caller.ANONYMOUS_PLAN) ? 1 : 0);
    }
}
