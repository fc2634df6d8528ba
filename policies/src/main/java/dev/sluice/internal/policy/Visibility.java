package dev.sluice.internal.policy;

import org.jspecify.annotations.Nullable;

/** How much of a request a gateway sees, and so which limits it can enforce. */
public enum Visibility {
    /** It proxies the request. */
    FULL,

    /** It decides for another proxy. A limit that needs the body or the response is an error. */
    HEAD_ONLY,

    /** The same, but such a limit is left out. */
    HEAD_ONLY_LEAVING_OUT;

    /** What the limit needs and this gateway does not see, such as "the response"; null if it can hold. */
    public @Nullable String lackedBy(Limit limit) {
        if (this == FULL) {
            return null;
        }
        if (limit.quota().isInFlight()) {
            return "the end of the request";
        }
        if (limit.needsBody() || limit.needsModelCall() || limit.cost() instanceof Cost.RequestBytes) {
            return "the body";
        }
        return limit.cost() instanceof Cost.Measured || !limit.refundOn().isEmpty() ? "the response" : null;
    }
}
