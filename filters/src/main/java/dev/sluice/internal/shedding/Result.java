package dev.sluice.internal.shedding;

/** How a request to an upstream ended. */
public enum Result {
    ANSWERED,

    /** A sign of distress: a 502, 503 or 504, a timeout or a broken connection. */
    FAILED,

    /** Its client left, or it ended for a reason that says nothing of the upstream. */
    ABANDONED
}
