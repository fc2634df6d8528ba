package dev.sluice.internal.lifecycle;

import java.util.Locale;

/** Why a request ended. */
public enum EndReason {
    /** Its whole response was sent, whether that came from the upstream or was a refusal. */
    COMPLETED,
    /** It failed before its response began, and was answered with an error. */
    ERROR,
    CLIENT_LEFT,
    /** The upstream failed in the middle of its response. */
    UPSTREAM,
    /** Its stream outran a limit. */
    LIMIT,
    SLOW_CLIENT,
    BUFFER_BUDGET,
    SHUTDOWN;

    /** Whether the gateway left the response incomplete. */
    public boolean isCut() {
        return this != COMPLETED && this != ERROR && this != CLIENT_LEFT;
    }

    /** Whether the end came from outside, so that the work on the request has to be stopped. */
    boolean isAbort() {
        return this == CLIENT_LEFT || this == SLOW_CLIENT || this == BUFFER_BUDGET || this == SHUTDOWN;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
