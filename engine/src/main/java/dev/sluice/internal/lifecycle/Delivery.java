package dev.sluice.internal.lifecycle;

/** What the upstream has made of a request, whatever the client is told by the gateway and its filters. */
public enum Delivery {
    /** It never reached the upstream, or was answered with an error each time. */
    NOT_SERVED,
    /** It may have run, and its answer has not come. */
    UNANSWERED,
    /** The response's body is the upstream's answer. */
    ANSWERED
}
