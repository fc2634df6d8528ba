package dev.sluice.internal.response;

import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.limiter.LimitStatus;
import java.util.List;

/** Waits, in the whole seconds that clients are told. */
public final class Waits {

    static final long SECOND = 1_000_000;

    /** Node's timers overflow above 2,147,483 seconds and fire at once, so no header asks for more than this. */
    static final long LONGEST_TOLD = 2_000_000 * SECOND;

    private Waits() {}

    /** The limit with the longest wait or, if none refuses, the fewest requests left. */
    public static LimitStatus binding(List<LimitStatus> statuses) {
        LimitStatus binding = statuses.get(0);
        for (LimitStatus other : statuses) {
            binding = bindsTighter(other, binding) ? other : binding;
        }
        return binding;
    }

    /** Until the request would fit if the limit refuses it, else until all of the quota is back. */
    public static long toldMicros(LimitStatus status) {
        return told(status, status.reading().resetMicros());
    }

    /** Until the request would fit if the limit refuses it, else until more of the quota remains. */
    static long toldMicrosUntilMore(LimitStatus status) {
        return told(status, status.reading().moreMicros());
    }

    private static long told(LimitStatus status, long ifAdmitted) {
        if (status.refuses()) {
            return Math.min(status.reading().waitMicros(), LONGEST_TOLD);
        }
        // An in-flight counter resets when its leases end, which says nothing of when its requests will.
        return status.charge().quota().isInFlight() ? Math.min(ifAdmitted, SECOND) : ifAdmitted;
    }

    public static long seconds(long micros) {
        return Division.up(micros, SECOND);
    }

    private static boolean bindsTighter(LimitStatus one, LimitStatus other) {
        if (one.reading().waitMicros() != other.reading().waitMicros()) {
            return one.reading().waitMicros() > other.reading().waitMicros();
        }
        long fewer = requestsLeft(other) - requestsLeft(one);
        return fewer != 0
                ? fewer > 0
                : one.reading().resetMicros() > other.reading().resetMicros();
    }

    static long requestsLeft(LimitStatus status) {
        return status.reading().remaining() / status.charge().cost();
    }
}
