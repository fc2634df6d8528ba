package dev.sluice.internal.admission;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A block or an override. It ends by itself.
 *
 * @param numbers an override's; null for a block
 * @param operator as they named themselves
 */
public record Intervention(
        String id,
        Target target,
        @Nullable Numbers numbers,
        Instant until,
        @Nullable String reason,
        String operator) {
    /**
     * What an override sets.
     *
     * @param rule the same in words
     */
    public record Numbers(long count, long capacity, String rule) {}

    public boolean holdsAt(Instant now) {
        return now.isBefore(until);
    }

    /** Such as "block of 203.0.113.0/24". */
    public String inWords() {
        return numbers == null ? "block of " + target : "override of " + target + " to " + numbers.rule();
    }

    public Intervention lifted() {
        return new Intervention(id, target, numbers, Instant.EPOCH, null, operator);
    }
}
