package dev.sluice.internal.policy;

import java.time.ZoneId;
import java.util.Collections;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What {@code platform.yaml} says.
 *
 * @param plans by name, in lower case
 * @param rejectsAnonymous whether callers without a plan get a 401
 */
public record Platform(
        LimitIndex ip,
        Map<String, LimitIndex> plans,
        LimitIndex endpoints,
        boolean rejectsAnonymous,
        @Nullable Prices prices,
        ZoneId timeZone) {
    public Platform withPlans(Map<String, LimitIndex> others) {
        return new Platform(ip, Collections.unmodifiableMap(others), endpoints, rejectsAnonymous, prices, timeZone);
    }
}
