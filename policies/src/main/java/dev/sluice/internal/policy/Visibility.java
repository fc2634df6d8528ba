package dev.sluice.internal.policy;

import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Quota;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** How much of a request a gateway sees, and so which limits it can enforce. */
public enum Visibility {
    /** It proxies the request. */
    FULL,

    /** It decides for another proxy. A limit that needs the body, the response or a long wait is an error. */
    HEAD_ONLY,

    /** The same, but such a limit is left out. */
    HEAD_ONLY_LEAVING_OUT;

    /** A proxy takes an answer that is much later for none, and lets the request pass. */
    private static final long LONGEST_QUEUE_SECONDS = 2;

    /** What the limit needs and this gateway does not have, such as "the response"; null if it can hold. */
    public @Nullable String lackedBy(Limit limit) {
        if (this == FULL) {
            return null;
        }
        if (limit.quota().isInFlight()) {
            return "the end of the request";
        }
        if (canWaitTooLong(limit.quota())) {
            return "more than " + LONGEST_QUEUE_SECONDS + " seconds for its queue";
        }
        if (limit.needsBody() || limit.needsModelCall() || limit.cost() instanceof Cost.RequestBytes) {
            return "the body";
        }
        return limit.cost() instanceof Cost.Measured || !limit.refundOn().isEmpty() ? "the response" : null;
    }

    private static boolean canWaitTooLong(Quota quota) {
        return quota.algorithm() == Algorithm.LEAKY_BUCKET
                && quota.canRefuse()
                && (quota.capacity() - 1.0) * quota.period().micros() / quota.count()
                        > TimeUnit.SECONDS.toMicros(LONGEST_QUEUE_SECONDS);
    }
}
