package dev.sluice.internal.queue;

/** How a party stands among those that wait. */
public enum Standing {
    /** It has a higher priority than a backlogged party, or has had far less. */
    FAVOURED,

    ORDINARY,

    /** It asks for more than it gets. */
    BACKLOGGED
}
