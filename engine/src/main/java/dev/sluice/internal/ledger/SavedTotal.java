package dev.sluice.internal.ledger;

import dev.sluice.internal.algorithm.Ledger;
import dev.sluice.internal.algorithm.Totals;

/**
 * A month's total as a counter once had it, which a replica, an export or the feed has kept.
 *
 * @param returned how much of it resets had given back
 * @param restored how much of it had been put back after an earlier loss
 * @param since the {@link Ledger#since} of its count, or {@link Ledger.Note#UNKNOWN}
 * @param asOf when it was read, on the store's clock
 */
public record SavedTotal(int month, long billed, long returned, long restored, long since, long asOf) {
    public static SavedTotal of(Totals totals, int month, long asOf) {
        return new SavedTotal(
                month,
                totals.billedIn(month),
                totals.returnedIn(month),
                totals.restoredIn(month),
                totals.since(),
                asOf);
    }

    public SavedTotal less(long amount) {
        long rest = Math.max(0, billed - amount);
        return new SavedTotal(month, rest, Math.min(returned, rest), Math.min(restored, rest), since, asOf);
    }

    /** Whether it is from before a count that began at this time. What was read while that count was being begun is part of it. */
    public boolean isFromBefore(long time) {
        return since < time && asOf < time;
    }

    /**
     * Merges it into what has been put back. Counts add up: 100 before one loss and 30 more before the next are 130. Of one count's totals
     * the latest holds, since refunds can lower it. Where it is not known which count a total is of, the larger holds.
     */
    Ledger.Note mergedInto(Ledger.Note note) {
        boolean isKnown = since != Ledger.Note.UNKNOWN;
        long own = billed - restored;
        if (isFromBefore(note.source())) {
            long earlier = Math.max(note.earlier(), billed);
            return with(note, note.restored() - note.earlier() + earlier, earlier, note.source(), note.asOf());
        }
        if (isKnown
                && since > note.source()
                && (note.source() != Ledger.Note.UNKNOWN || since > note.asOf() || note.restored() == 0)) {
            long earlier = Math.max(restored, note.restored());
            return with(note, earlier + own, earlier, since, asOf);
        }
        boolean isOfTheSource = isKnown && since == note.source();
        long earlier = isOfTheSource ? Math.max(note.earlier(), restored) : note.earlier();
        long total = isOfTheSource ? earlier + own : billed;
        if (isOfTheSource && note.asOf() > 0) {
            return asOf > note.asOf() ? with(note, total, earlier, since, asOf) : note;
        }
        boolean hasNoSource = note.source() == Ledger.Note.UNKNOWN;
        return total <= note.restored()
                ? note
                : with(note, total, earlier, hasNoSource ? since : note.source(), hasNoSource ? asOf : 0);
    }

    private Ledger.Note with(Ledger.Note note, long total, long earlier, long source, long time) {
        return new Ledger.Note(
                month,
                note.reported(),
                total,
                Math.min(total, Math.max(note.returned(), returned)),
                earlier,
                source,
                time);
    }
}
