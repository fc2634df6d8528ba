package dev.sluice.internal.algorithm;

/**
 * The settled usage of a counter with a {@link Ledger}, in its month and in the one before.
 *
 * @param since as the ledger has it
 * @param used what counts against the quota
 * @param returned what resets have given back, which stays on the bill
 */
public record Totals(int month, long since, long used, long returned, long usedBefore, long returnedBefore) {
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
