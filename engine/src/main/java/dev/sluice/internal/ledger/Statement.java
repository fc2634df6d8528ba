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
                                month,
                                total,
                                note.restored(),
                                note.returned(),
                                note.earlier(),
                                note.source(),
                                note.asOf())),
                        month,
                        0);
    }

    /**
     * Puts back what a saved total has and the counter lacks.
     *
     * <p>After a wipe the counter began at zero, so the total is added: 100 saved and 5 counted since are 105. A total of the present count
     * is in the counter already. If it is larger all the same, the store has gone back to an older copy, and the counter is raised to it.
     */
    public Operation.@Nullable Amend restoring(SavedTotal saved) {
        return restoring(saved, Long.MAX_VALUE);
    }

    /** The same, if it is known that the older copy had at most {@code fellTo}. What has been used beyond that is then kept as well. */
    public Operation.@Nullable Amend restoring(SavedTotal saved, long fellTo) {
        if (!totals().covers(saved.month()) || isClosed(saved.month())) {
            return null;
        }
        if (saved.isFromBefore(ledger.since())) {
            return merging(ledger, saved);
        }
        long found = Math.min(fellTo, totals().billedIn(saved.month()));
        return saved.billed() > found ? merging(anew(saved.month(), found), saved) : null;
    }

    /** Whether restoring a total depends on its time being right: it is later than the present count's start, and yet larger. */
    public boolean contradicts(SavedTotal saved) {
        return totals().covers(saved.month())
                && !isClosed(saved.month())
                && !saved.isFromBefore(ledger.since())
                && saved.billed() > totals().billedIn(saved.month())
                && totals().billedIn(saved.month()) > 0;
    }

    /** Begins a new count, unless one has begun since this time. What is used from now on is then kept apart from any total that is put back. */
    public Operation.@Nullable Amend beginningAnew(long lostAt) {
        return ledger.since() >= lostAt || totals().billedIn(month()) + totals().billedIn(month() - 1) == 0
                ? null
                : amend(anew(month(), totals().billedIn(month())), month(), 0);
    }

    /** Closes the last month with nothing, and moves its usage to this one. */
    public Operation.@Nullable Amend carryingOver() {
        int last = month() - 1;
        return isClosed(last)
                ? null
                : amend(
                        ledger.plus(latestDayOf(last), last, -ledger.enteredIn(last))
                                .closing(last),
                        month(),
                        totals().billedIn(last));
    }

    /** The ledger of a new count. It has so much of one month as put back, and all of the other. The feed reports it again, since its last report may be lost too. */
    private Ledger anew(int ofMonth, long found) {
        Ledger next = ledger.beginningAt(Math.max(time, ledger.since() + 1));
        for (int month = month() - 1; month <= month(); month++) {
            Ledger.Note note = ledger.noteOf(month);
            next = next.with(new Ledger.Note(
                    month,
                    0,
                    month == ofMonth ? found : totals().billedIn(month),
                    totals().returnedIn(month),
                    note.restored(),
                    ledger.since(),
                    0));
        }
        return next;
    }

    /** What a saved total adds is entered on its day. */
    private Operation.@Nullable Amend merging(Ledger base, SavedTotal saved) {
        int month = saved.month();
        Ledger.Note before = base.noteOf(month);
        Ledger.Note after = saved.mergedInto(before);
        long added = after.restored() - before.restored();
        long returned = after.returned() - before.returned();
        int day = Math.max(dayAt(period().startOf(month)), Math.min(dayAt(saved.asOf()), lastDayOf(month)));
        return after.equals(before)
                ? null
                : amend(base.plus(day, month, added).returning(month, returned).with(after), month, added - returned);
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
