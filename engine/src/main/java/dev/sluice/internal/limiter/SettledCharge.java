package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;

/**
 * What a request has finally cost a counter.
 *
 * @param time when that became usage, on the store's clock. It decides the day and the period on the bill
 */
public record SettledCharge(Charge charge, long cost, long time) {}
