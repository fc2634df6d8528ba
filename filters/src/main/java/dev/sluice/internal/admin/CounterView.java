package dev.sluice.internal.admin;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A counter as an operator sees it.
 *
 * @param key the id of the key whose counter it is, if it is one key's
 * @param period the month, for a monthly quota
 * @param figures null if they are not known, and the note says why
 * @param blockedBy the id of a block that refuses its caller whatever is left
 */
public record CounterView(
        @Nullable String tenant,
        String plan,
        String limit,
        String rule,
        String by,
        @Nullable String key,
        String origin,
        boolean shadow,
        @Nullable Instant overriddenUntil,
        @Nullable String period,
        long capacity,
        @Nullable Figures figures,
        @Nullable String note,
        @Nullable String blockedBy) {
    /**
     * What the store says.
     *
     * @param waitSeconds until a request would fit; 0 if it would now
     */
    public record Figures(long used, long remaining, long resetSeconds, long waitSeconds) {}

    public boolean refuses() {
        return !shadow && figures != null && figures.waitSeconds() > 0;
    }

    /** The limit's name, with the key whose counter it is. */
    public String title() {
        return title(limit, key);
    }

    static String title(String limit, @Nullable String key) {
        return key == null ? limit : limit + " (key " + key + ")";
    }
}
