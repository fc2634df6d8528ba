package dev.sluice.internal.ledger;

import dev.sluice.internal.algorithm.Ledger;
import dev.sluice.internal.algorithm.Totals;

/**
 * A month's total as a counter once had it, which a replica, an export or the feed has kept.
 *
 * @param returned how much of it resets had given back
 * @param since the {@link Ledger#since} of that counter, or {@link #UNKNOWN}
 * @param asOf when it was read, on the store's clock
 */
public record SavedTotal(int month, long billed, long returned, long since, long asOf) {
    public static final long UNKNOWN = -1;

    public static SavedTotal of(Totals totals, int month, long asOf) {
        return new SavedTotal(month, totals.billedIn(month), totals.returnedIn(month), totals.since(), asOf);
    }
}
