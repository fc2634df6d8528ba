package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.store.Reading;

/**
 * Where a request stands with one limit.
 *
 * @param time when the reading held, on the store's clock
 */
public record LimitStatus(Charge charge, Reading reading, long time) {

    public Limit limit() {
        return charge.limit();
    }

    public boolean refuses() {
        return reading.isExceeded() && !charge.quota().shadow();
    }

    /** The same, seen later. A refusal stays one. */
    public LimitStatus after(long micros) {
        long wait = reading.isExceeded() ? Math.max(1, reading.waitMicros() - micros) : 0;
        return new LimitStatus(
                charge,
                new Reading(
                        reading.remaining(),
                        Math.max(0, reading.resetMicros() - micros),
                        Math.max(0, reading.moreMicros() - micros),
                        wait,
                        Math.max(0, reading.delayMicros() - micros)),
                time + micros);
    }
}
