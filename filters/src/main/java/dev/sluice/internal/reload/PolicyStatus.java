package dev.sluice.internal.reload;

import java.util.List;

/**
 * How one replica's policy stands.
 *
 * @param version "none" until it has a policy
 */
public record PolicyStatus(String version, int tenants, int errors, List<String> firstErrors) {}
