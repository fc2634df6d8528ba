package dev.sluice.internal.store;

import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.algorithm.Ledger;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A store's answer to one operation.
 *
 * @param time the store's clock, in microseconds since the Unix epoch
 * @param readings one for each charge, in order
 * @param used what an inspection found used, even beyond the quota; 0 for other operations
 * @param lastMonth the same for the month before, if the quota is monthly
 * @param month the number of the month that such a counter is in
 * @param ledger that of an inspected or amended counter, if it has one
 */
public record StoreResult(
        long time,
        List<Reading> readings,
        long used,
        long lastMonth,
        long month,
        @Nullable Ledger ledger) {
    public StoreResult(long time, List<Reading> readings) {
        this(time, readings, 0, 0, 0, null);
    }
}
