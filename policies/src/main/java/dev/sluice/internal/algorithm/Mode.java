package dev.sluice.internal.algorithm;

import java.util.Locale;

/** What a limit does with a charge that does not fit. */
public enum Mode {
    ENFORCE,
    /** Admits it, and counts it as overage. */
    SOFT,
    /** Admits it without counting it, and reports that it would have refused. */
    SHADOW;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
