package dev.sluice.internal.policy;

import dev.sluice.request.Caller;
import java.time.ZoneId;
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
                visibility);
    }

    /** A plan's place in the queue for an overloaded upstream, where zero goes first. */
    public int rankOf(String plan) {
        int listed = priorities.indexOf(plan);
        return listed >= 0 ? listed : priorities.size() + (plan.equals(Caller.ANONYMOUS_PLAN) ? 1 : 0);
    }
}
