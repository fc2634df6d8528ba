package dev.sluice.internal.shedding;

/** How one upstream stands on one replica. */
public record UpstreamStatus(String upstream, boolean overloaded, int limit, int inFlight, int waiting) {}
