package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import java.time.LocalDate;

/**
 * What a request has finally cost a counter.
 *
 * @param time when that became usage, on the store's clock. It decides the day and the period on the bill
 */
public record SettledCharge(Charge charge, long cost, long time) {
    /** The period that it is billed to. */
    public String period() {
        return charge.quota().period().nameAt(time);
    }

    public LocalDate day() {
        return LocalDate.ofEpochDay(charge.quota().period().days().windowAt(time));
    }
}
