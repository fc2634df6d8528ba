package dev.sluice.internal.shedding;

/**
 * Who shares the upstream: a tenant, or an address.
 *
 * @param rank the place of its plan among the priorities, where zero goes first
 */
public record FairnessKey(int rank, String name) {}
