package dev.sluice.internal.algorithm;

import java.nio.ByteBuffer;
import java.util.List;

/**
 * The settled usage of a counter with a {@link Ledger}, in its month and in the one before.
 *
 * @param since as the ledger has it
 * @param used what counts against the quota
 * @param returned what resets have given back, which stays on the bill
 */
public record Totals(
        int month,
        long since,
        long used,
        long returned,
        long usedBefore,
        long returnedBefore,
        List<Ledger.Note> notes) {
    /** Reads them as ledger.lua sends them: little-endian doubles, and then the ledger's notes. */
    public static Totals read(ByteBuffer in) {
        return new Totals(
                (int) Ledger.next(in),
                Ledger.next(in),
                Ledger.next(in),
                Ledger.next(in),
                Ledger.next(in),
                Ledger.next(in),
                Ledger.Note.read(in));
    }

    /** How much of a month's bill has been put back after a loss. */
    public long restoredIn(int ofMonth) {
        return Ledger.Note.in(notes, ofMonth).restored();
    }

    public boolean covers(int ofMonth) {
        return ofMonth == month || ofMonth == month - 1;
    }

    /** What is on the bill for a month; 0 for one that it does not cover. */
    public long billedIn(int ofMonth) {
        return (ofMonth == month ? used : ofMonth == month - 1 ? usedBefore : 0) + returnedIn(ofMonth);
    }

    public long returnedIn(int ofMonth) {
        return ofMonth == month ? returned : ofMonth == month - 1 ? returnedBefore : 0;
    }
}
