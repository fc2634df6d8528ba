package dev.sluice.internal.traffic;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Counts the most frequent of any number of subjects in bounded memory, after Misra and Gries. A count is never too high,
 * and too low by at most one in {@value #KEPT} of all that was added.
 */
final class HeavyHitters {
    private static final int KEPT = 100;

    private static final class Entry {
        private final Top.Example example;
        private long count;
        private long weight;

        Entry(Top.Example example) {
            this.example = example;
        }
    }

    private final Map<Top.Subject, Entry> entries = new HashMap<>();

    /** It asks for an example only the first time. */
    synchronized void add(Top.Subject subject, Supplier<Top.Example> example) {
        Entry entry = entries.computeIfAbsent(subject, unused -> new Entry(example.get()));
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

    synchronized List<Top.Row> rows() {
        return entries.entrySet().stream()
                .map(entry -> new Top.Row(entry.getKey(), entry.getValue().count, entry.getValue().example))
                .toList();
    }
}
