package dev.sluice.internal.shedding;

/** How one upstream stands on one replica. */
public record UpstreamStatus(
        String upstream, boolean overloaded, boolean shadow, int limit, int inFlight, int waiting) {}
