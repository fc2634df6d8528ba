package dev.sluice.internal.policy;

import java.util.Collections;
import java.util.Map;

/**
 * What {@code platform.yaml} says.
 *
 * @param plans by name, in lower case
 * @param rejectsAnonymous whether callers without a plan get a 401
 */
public record Platform(LimitIndex ip, Map<String, LimitIndex> plans, LimitIndex endpoints, boolean rejectsAnonymous) {
    public Platform withPlans(Map<String, LimitIndex> others) {
        return new Platform(ip, Collections.unmodifiableMap(others), endpoints, rejectsAnonymous);
    }
}
