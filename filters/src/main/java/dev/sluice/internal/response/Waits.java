package dev.sluice.internal.response;

import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.algorithm.Division;

/** Waits, in the whole seconds that clients are told. */
public final class Waits {

    static final long SECOND = 1_000_000;

    /** The longest wait that a header asks for. Node's timers overflow above 2,147,483 seconds and fire at once. */
    static final long MAX_MICROS = 2_000_000 * SECOND;

    private Waits() {}

    /** The time until the request would fit if the limit refuses it, else until all of the quota is back. */
    public static long toldMicros(LimitStatus status) {
        return told(status, status.reading().resetMicros());
    }

    /** The time until the request would fit if the limit refuses it, else until more of the quota remains. */
    static long toldMicrosUntilMore(LimitStatus status) {
        return told(status, status.reading().moreMicros());
    }

    /** Whether there is a time to tell. Credit has one only while it refuses although some is left. */
    static boolean hasATime(LimitStatus status) {
        return !status.charge().quota().isLifetime() || (status.refuses() && !status.isSpent());
    }

    private static long told(LimitStatus status, long ifAdmitted) {
        if (status.refuses()) {
            return Math.min(status.reading().waitMicros(), MAX_MICROS);
        }
        // An in-flight counter resets when its leases end, which says nothing of when its requests will.
        return status.charge().quota().isInFlight() ? Math.min(ifAdmitted, SECOND) : ifAdmitted;
    }

    public static long seconds(long micros) {
        return Division.up(micros, SECOND);
    }
}
