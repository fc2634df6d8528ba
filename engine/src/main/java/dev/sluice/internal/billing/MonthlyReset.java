package dev.sluice.internal.billing;

import java.math.BigDecimal;

/**
 * What a monthly counter had used when an operator reset it, as release 0.2 kept that in the directory. It stays on the bill.
 *
 * @param counter the counter's id
 * @param period the month, such as 2027-01
 */
public record MonthlyReset(String counter, String period, BigDecimal used) {}
