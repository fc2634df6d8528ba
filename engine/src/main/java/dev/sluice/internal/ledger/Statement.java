package dev.sluice.internal.ledger;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.algorithm.Ledger;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Totals;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import java.time.LocalDate;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A monthly counter and its ledger at one time. Each method that changes them gives the next step, or null if there is nothing left
 * to do. So a change can be tried any number of times.
 */
public record Statement(Charge charge, Reading reading, Ledger ledger, long time) {
    /** Takes the result of inspecting or amending a counter that {@linkplain Charge#hasLedger has a ledger}. */
    public static Statement of(Charge charge, StoreResult result) {
        return new Statement(charge, result.readings().get(0), requireNonNull(result.ledger()), result.time());
    }

    public Totals totals() {
        return requireNonNull(reading.totals());
    }

    public int month() {
        return totals().month();
    }

    public boolean isClosed(int month) {
        return month <= ledger.closed();
    }

    /** The days of a month that have usage. They add up to the month's total, which {@code beside} is added to until it is closed. */
    public SortedMap<LocalDate, Long> days(int month, long beside) {
        boolean isOpen = totals().covers(month) && !isClosed(month);
        Ledger whole = isOpen
                ? ledger.plus(latestDayOf(month), month, totals().billedIn(month) + beside - ledger.enteredIn(month))
                : ledger;
        SortedMap<LocalDate, Long> days = new TreeMap<>();
        whole.entries().stream()
                .filter(entry -> entry.month() == month)
                .forEach(entry -> days.merge(LocalDate.ofEpochDay(entry.day()), entry.amount(), Long::sum));
        days.values().removeIf(amount -> amount == 0);
        return days;
    }

    /** Closes a month that is over, with this total. */
    public Operation.@Nullable Amend closing(int month, long total) {
        long rest = total - ledger.enteredIn(month);
        return isClosed(month) && rest == 0
                ? null
                : amend(ledger.plus(latestDayOf(month), month, rest).closing(month), month, 0);
    }

    /** Whether the feed has yet to report this total of a month. */
    public boolean isUnreported(int month, long total) {
        return totals().covers(month)
                && !isClosed(month)
                && ledger.noteOf(month).reported() != total;
    }

    public Operation.@Nullable Amend reporting(int month, long total) {
        Ledger.Note note = ledger.noteOf(month);
        return !isUnreported(month, total)
                ? null
                : amend(
                        ledger.with(new Ledger.Note(
                                month, total, note.restored(), note.restoredReturned(), note.source(), note.asOf())),
                        month,
                        0);
    }

    /**
     * Puts back what a saved total has and the counter lacks. A total from before the counter began is added to what has been counted
     * since, in place of any that was put back earlier. A later one is part of the counter, unless the store has gone back to an older copy.
     */
    public Operation.@Nullable Amend restoring(SavedTotal saved) {
        int month = saved.month();
        if (!totals().covers(month) || isClosed(month)) {
            return null;
        }
        if (saved.asOf() >= ledger.since()) {
            // The counter begins anew, with all that it has as put back.
            Ledger anew = takingAllAsRestored(month()).beginningAt(Math.max(time, saved.asOf() + 1));
            return saved.billed() <= totals().billedIn(month)
                    ? null
                    : replacing(
                            anew,
                            new SavedTotal(
                                    month,
                                    saved.billed(),
                                    Math.max(saved.returned(), totals().returnedIn(month)),
                                    SavedTotal.UNKNOWN,
                                    saved.asOf()));
        }
        Ledger.Note note = ledger.noteOf(month);
        // Refunds can lower a total, so of one counter's totals the latest counts.
        boolean isOfTheSameCounter =
                note.asOf() > 0 && saved.since() != SavedTotal.UNKNOWN && saved.since() == note.source();
        boolean isBetter = isOfTheSameCounter ? saved.asOf() > note.asOf() : saved.billed() > note.restored();
        return isBetter ? replacing(ledger, saved) : null;
    }

    private Ledger takingAllAsRestored(int current) {
        Ledger noted = ledger;
        for (int month = current - 1; month <= current; month++) {
            noted = noted.with(new Ledger.Note(
                    month,
                    ledger.noteOf(month).reported(),
                    totals().billedIn(month),
                    totals().returnedIn(month),
                    SavedTotal.UNKNOWN,
                    time));
        }
        return noted;
    }

    /** Replaces what a ledger has as put back. The difference is entered on the day of the saved total. */
    private Operation.Amend replacing(Ledger base, SavedTotal saved) {
        int month = saved.month();
        Ledger.Note before = base.noteOf(month);
        long added = saved.billed() - before.restored();
        long returned = saved.returned() - before.restoredReturned();
        int day = Math.max(dayAt(period().startOf(month)), Math.min(dayAt(saved.asOf()), lastDayOf(month)));
        Ledger next = base.plus(day, month, added)
                .returning(month, returned)
                .with(new Ledger.Note(
                        month, before.reported(), saved.billed(), saved.returned(), saved.since(), saved.asOf()));
        return amend(next, month, added - returned);
    }

    private Operation.Amend amend(Ledger next, int month, long added) {
        return new Operation.Amend(charge, ledger, next, month == month() ? added : 0, month == month() ? 0 : added);
    }

    /** The day that gets what a month has used beyond its entries. */
    private int latestDayOf(int month) {
        return month == month()
                ? ledger.day()
                : ledger.entries().stream()
                        .filter(entry -> entry.month() == month)
                        .mapToInt(Ledger.Entry::day)
                        .max()
                        .orElse(lastDayOf(month));
    }

    private int lastDayOf(int month) {
        return Math.min(dayAt(period().startOf(month + 1) - 1), ledger.day());
    }

    private int dayAt(long instant) {
        return (int) period().days().windowAt(instant);
    }

    private Period period() {
        return charge.quota().period();
    }
}
