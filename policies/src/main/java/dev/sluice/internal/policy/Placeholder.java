package dev.sluice.internal.policy;

import java.util.Locale;

/** What a policy can put in a response. */
public enum Placeholder {
    CODE,
    DETAIL,
    STATUS,
    TITLE,
    RETRY_AFTER,
    REQUEST_ID,
    LIMIT_NAME,
    LIMIT,
    REMAINING,
    USED,
    /** A Unix time in seconds. */
    RESET_AT,
    /** Seconds from now. */
    RESET_IN;

    /** Whether it tells of the binding limit, and so can have a header. */
    public boolean isOfTheQuota() {
        return compareTo(LIMIT_NAME) >= 0;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
