package dev.sluice.internal.store;

import java.time.Duration;
import java.util.Locale;
import reactor.core.Exceptions;

/** A store could not answer. It has no stack trace, because an outage makes thousands and all say the same. */
public final class StoreException extends RuntimeException {

    /** Why, in few enough kinds to label a metric. */
    public enum Reason {
        TIMEOUT,
        SLOW,
        CONNECTION,
        AUTH,
        READ_ONLY,
        OUT_OF_MEMORY,
        LOADING,
        CLUSTER_DOWN,
        /** The slot is elsewhere, or on its way there. The server itself is well. */
        MOVING,
        ERROR;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }

    private final Reason reason;
    private final String detail;
    private final boolean mayHaveRun;

    public StoreException(Reason reason, String detail, boolean mayHaveRun) {
        super(reason + ": " + detail, null, false, false);
        this.reason = reason;
        this.detail = detail;
        this.mayHaveRun = mayHaveRun;
    }

    public Reason reason() {
        return reason;
    }

    /** Whether the operation may have taken effect all the same. */
    public boolean mayHaveRun() {
        return mayHaveRun;
    }

    /** The failure of a call that was given up. */
    public static StoreException timeout(Duration allowed) {
        return new StoreException(Reason.TIMEOUT, "no answer in " + allowed.toMillis() + " ms", true);
    }

    /** Whether an error is this kind of failure. */
    public static boolean is(Reason reason, Throwable error) {
        return error instanceof StoreException failure && failure.reason == reason;
    }

    /** The first of several errors that calls made side by side have failed with, or else the error itself. */
    public static Throwable first(Throwable error) {
        return Exceptions.isMultiple(error)
                ? first(Exceptions.unwrapMultiple(error).get(0))
                : error;
    }

    /** Whether the store has turned down a command, as Redis does with one in a script that its user may not run. */
    public static boolean isRefusal(Throwable error) {
        return is(Reason.AUTH, error) || is(Reason.ERROR, error);
    }

    /** The same failure, for an operation of which more or less is known. */
    public StoreException with(boolean mayHaveRun) {
        return mayHaveRun == this.mayHaveRun ? this : new StoreException(reason, detail, mayHaveRun);
    }
}
