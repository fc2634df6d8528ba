package dev.sluice.internal.admission;

import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.algorithm.Totals;
import org.jspecify.annotations.Nullable;

/**
 * A counter as an operation left it.
 *
 * @param debt how much more than its capacity it has used
 * @param resetMicros how long until all of its quota is back
 * @param moreMicros how long until more of it remains
 * @param waitMicros how long until the charge fits; 0 if it did
 * @param delayMicros how long the request has to wait for its turn in a queue
 * @param reserved what running requests hold apart from the usage. What remains and the debt count it as used
 * @param totals null unless the counter has a ledger
 */
public record Reading(
        long remaining,
        long debt,
        long resetMicros,
        long moreMicros,
        long waitMicros,
        long delayMicros,
        long reserved,
        @Nullable Totals totals) {
    /** Takes what remains as a balance, which is negative in debt. */
    public Reading(long balance, long resetMicros, long moreMicros, long waitMicros, long delayMicros) {
        this(Math.max(0, balance), Math.max(0, -balance), resetMicros, moreMicros, waitMicros, delayMicros, 0, null);
    }

    public static Reading of(CounterState state, long waitMicros, long delayMicros) {
        return new Reading(state.remaining() - state.debt(), state.resetIn(), state.moreIn(), waitMicros, delayMicros);
    }

    /**
     * The reading for a charge that can never fit. No wait will help, but a client has to be told one, so it gets a
     * whole period.
     */
    public static Reading neverFitting(Quota quota) {
        long period = quota.period().micros();
        return new Reading(0, period, period, period, 0);
    }

    /** The same with more reserved, or less. Its times are those that hold if new reserves are spent now. */
    public Reading plusReserves(long amount, Quota quota, long now) {
        if (amount == 0) {
            return this;
        }
        CounterState spent = CounterState.unused(quota, now).admitting(amount);
        boolean endsWithItsWindow = quota.algorithm() == Algorithm.FIXED_WINDOW && resetMicros > 0;
        long balance = balance() - amount;
        return new Reading(
                Math.max(0, balance),
                Math.max(0, -balance),
                endsWithItsWindow
                        ? resetMicros
                        : quota.isBucket() ? resetMicros + spent.resetIn() : Math.max(resetMicros, spent.resetIn()),
                moreMicros > 0 ? moreMicros : spent.moreIn(),
                waitMicros,
                delayMicros,
                reserved + amount,
                totals);
    }

    /** The same, seen later. A refusal stays one. */
    Reading after(long micros) {
        return new Reading(
                remaining,
                debt,
                Math.max(0, resetMicros - micros),
                Math.max(0, moreMicros - micros),
                isExceeded() ? Math.max(1, waitMicros - micros) : 0,
                Math.max(0, delayMicros - micros),
                reserved,
                totals);
    }

    Reading waiting(long micros) {
        return new Reading(remaining, debt, resetMicros, moreMicros, micros, 0, reserved, totals);
    }

    public Reading with(Totals ofItsLedger) {
        return new Reading(remaining, debt, resetMicros, moreMicros, waitMicros, delayMicros, reserved, ofItsLedger);
    }

    public long balance() {
        return remaining - debt;
    }

    /** The balance by the usage alone. */
    public long settledBalance() {
        return balance() + reserved;
    }

    public boolean isExceeded() {
        return waitMicros > 0;
    }
}
