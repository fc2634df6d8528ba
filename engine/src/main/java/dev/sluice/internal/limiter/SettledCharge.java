package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import java.time.LocalDate;
import java.time.YearMonth;

/**
 * What a request has finally cost a counter.
 *
 * @param time when that became usage, on the store's clock. It decides the day and the period on the bill
 */
public record SettledCharge(Charge charge, long cost, long time) {
    /** The period of a monthly counter that it is billed to. */
    public YearMonth period() {
        return charge.quota().period().monthAt(time);
    }

    public LocalDate day() {
        return LocalDate.ofEpochDay(charge.quota().period().days().windowAt(time));
    }
}
