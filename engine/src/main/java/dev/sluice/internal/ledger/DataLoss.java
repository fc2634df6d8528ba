package dev.sluice.internal.ledger;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;

/**
 * The store has lost data, at some time between two others.
 *
 * @param lastAfter if it has done so more than once, the time after which it last did
 */
public record DataLoss(Instant after, Instant lastAfter, Instant before) {
    public DataLoss(Instant after, Instant before) {
        this(after, after, before);
    }

    public DataLoss and(DataLoss other) {
        return new DataLoss(
                Collections.min(List.of(after, other.after)),
                Collections.max(List.of(lastAfter, other.lastAfter)),
                Collections.max(List.of(before, other.before)));
    }

    public String inWords() {
        return "The store lost data between " + after.truncatedTo(ChronoUnit.SECONDS) + " and "
                + before.plusMillis(999).truncatedTo(ChronoUnit.SECONDS)
                + ". Running replicas put back what they last read, but other usage may be missing from the bill. "
                + "Run sluice restore with an export or the saved feed, or accept the loss with sluice restore --acknowledge";
    }
}
