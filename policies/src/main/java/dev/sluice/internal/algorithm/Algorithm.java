package dev.sluice.internal.algorithm;

import java.util.Locale;

/** The ways to count. */
public enum Algorithm {
    TOKEN_BUCKET,
    /** A token bucket in which a request waits until the tokens taken before it have come back. */
    LEAKY_BUCKET,
    FIXED_WINDOW,
    SLIDING_WINDOW,
    /** A sliding window whose slots are single instants. */
    SLIDING_LOG,
    /** A sliding log over the length of a lease, whose entries are renewed, and refunded when their requests end. */
    IN_FLIGHT;

    private final String word = name().toLowerCase(Locale.ROOT).replace('_', '-');

    Usage unused(Quota quota, long now) {
        return switch (this) {
            case TOKEN_BUCKET, LEAKY_BUCKET -> TokenBucket.full(quota, now);
            case FIXED_WINDOW -> new FixedWindow(quota, 0, Window.at(now, quota.period()), 0);
            case SLIDING_WINDOW, SLIDING_LOG, IN_FLIGHT -> SlidingWindow.unused(quota);
        };
    }

    /** The name in policy files, and of the Lua twin. */
    @Override
    public String toString() {
        return word;
    }
}
