package dev.sluice.count;

import java.util.Locale;

/** The ways to count. */
public enum Algorithm {
    TOKEN_BUCKET,
    FIXED_WINDOW;

    /** The usage of a counter that nothing was charged to. */
    public Usage unused(Quota quota, long now) {
        return switch (this) {
            case TOKEN_BUCKET -> new TokenBucket(quota, 0, 0, now);
            case FIXED_WINDOW -> new FixedWindow(quota, 0, quota.period().windowEnd(now));
        };
    }

    /** The name in policy files, and of the Lua twin. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
