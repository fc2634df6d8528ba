package dev.sluice.filter;

import dev.sluice.policy.Policy;

/** Where the policy comes from. */
@FunctionalInterface
public interface PolicySource {

    /** The latest snapshot. It is asked once for each request, on an event loop. */
    Policy current();
}
