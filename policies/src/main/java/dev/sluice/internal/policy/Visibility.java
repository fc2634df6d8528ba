package dev.sluice.internal.policy;

import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.request.Request;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * How much of the traffic a gateway sees, and so what it can enforce.
 *
 * @param isHeadOnly it decides for another proxy, and sees neither bodies nor responses
 * @param leavesOut a limit that needs more is left out, and not an error
 * @param canBeBypassed the proxy lets requests pass while the gateway is away
 */
public record Visibility(boolean isHeadOnly, boolean leavesOut, boolean canBeBypassed) {

    /** That of a gateway which proxies the requests. */
    public static final Visibility FULL = new Visibility(false, false, false);

    /** A proxy takes an answer that is much later for none, and lets the request pass. */
    private static final long MAX_QUEUE_SECONDS = 2;

    /** What the limit needs and this gateway does not have, such as "the response"; null if it can hold. */
    public @Nullable String lackedBy(Limit limit) {
        if (!isHeadOnly || limit.coverage().hasOnlyActions()) {
            return null;
        }
        if (limit.quota().isInFlight()) {
            return "the end of the request";
        }
        if (longestWaitMicros(limit) > TimeUnit.SECONDS.toMicros(MAX_QUEUE_SECONDS)) {
            return "more than " + MAX_QUEUE_SECONDS + " seconds for its queue";
        }
        if (!Set.of(Request.TOOLS).containsAll(limit.needsBody() ? limit.bodyFields() : Set.of())
                || limit.needsModelCall()
                || limit.cost() instanceof Cost.RequestBytes) {
            return "the body";
        }
        return limit.cost() instanceof Cost.Measured
                        || !limit.refundOn().isEmpty()
                        || !limit.pauseOn().isEmpty()
                ? "the response"
                : null;
    }

    private static double longestWaitMicros(Limit limit) {
        Quota quota = limit.quota();
        return limit.waitMicros()
                + (quota.delays() && quota.count() > 0
                        ? (quota.capacity() - 1.0) * quota.period().micros() / quota.count()
                        : 0);
    }
}
