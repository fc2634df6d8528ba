package dev.sluice.internal.policy;

import java.util.Locale;

/** The three kinds of limit, each enforced by a filter of its own. */
public enum Layer {
    IP,
    KEY,
    ENDPOINT;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
