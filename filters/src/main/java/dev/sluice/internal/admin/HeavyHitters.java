package dev.sluice.internal.admin;

import java.util.HashMap;
import java.util.Map;

/**
 * Counts the most frequent of any number of things in bounded memory, after Misra and Gries. A count is never too high,
 * and too low by at most one in {@value #KEPT} of all that was added. It is not thread-safe.
 */
final class HeavyHitters<T> {
    private static final int KEPT = 500;

    private static final class Entry {
        private long count;
        private long weight;
    }

    private final Map<T, Entry> entries = new HashMap<>();

    void add(T thing) {
        Entry entry = entries.computeIfAbsent(thing, unused -> new Entry());
        entry.count++;
        entry.weight++;
        if (entries.size() > 2 * KEPT) {
            long median = entries.values().stream()
                    .mapToLong(other -> other.weight)
                    .sorted()
                    .skip(KEPT)
                    .findFirst()
                    .orElseThrow();
            entries.values().forEach(other -> other.weight -= median);
            entries.values().removeIf(other -> other.weight <= 0);
        }
    }

    void addTo(Map<T, Long> totals) {
        entries.forEach((thing, entry) -> totals.merge(thing, entry.count, Long::sum));
    }
}
