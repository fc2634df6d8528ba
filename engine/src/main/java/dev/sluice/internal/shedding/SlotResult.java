package dev.sluice.internal.shedding;

/** How a request to an upstream ended. */
public enum SlotResult {
    ANSWERED,

    /** A sign of distress: a 502, 503 or 504, a timeout or a broken connection. */
    FAILED,

    /** Its client left. */
    ABANDONED,

    /** It says nothing of the upstream: the gateway answered it, or its client was at fault. */
    IRRELEVANT
}
