package dev.sluice.store;

import java.util.List;

/**
 * A store's answer to one operation.
 *
 * @param time the store's clock, in microseconds since the Unix epoch
 * @param readings one for each charge, in order
 */
public record Verdict(long time, List<Reading> readings) {}
