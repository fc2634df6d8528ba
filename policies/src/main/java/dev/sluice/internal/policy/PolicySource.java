package dev.sluice.internal.policy;

import org.jspecify.annotations.Nullable;

/** Where the policy comes from. */
@FunctionalInterface
public interface PolicySource {
    /** The latest snapshot, or null while there has been none. It is asked once for each request, on an event loop. */
    @Nullable
    Policy current();
}
