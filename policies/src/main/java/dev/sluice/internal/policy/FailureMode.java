package dev.sluice.internal.policy;

import java.util.Locale;

/** What a limit does while its store cannot answer. */
public enum FailureMode {
    /** Enforce the same limit in this replica's memory. */
    LOCAL,
    /** Admit without checking. */
    OPEN,
    /** Answer 503. */
    CLOSED;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
