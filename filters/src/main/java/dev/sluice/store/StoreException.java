package dev.sluice.store;

import java.util.Locale;

/** A store could not answer. It has no stack trace, because an outage makes thousands and all say the same. */
public final class StoreException extends RuntimeException {

    /** Why, in few enough kinds to label a metric. */
    public enum Reason {
        TIMEOUT,
        CONNECTION,
        AUTH,
        READ_ONLY,
        OUT_OF_MEMORY,
        LOADING,
        ERROR;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }

    private final Reason reason;

    public StoreException(Reason reason, String detail) {
        super(reason + ": " + detail, null, false, false);
        this.reason = reason;
    }

    public Reason reason() {
        return reason;
    }
}
