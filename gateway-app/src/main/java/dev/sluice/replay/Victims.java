package dev.sluice.replay;

import dev.sluice.logs.Entry;
import dev.sluice.policy.Limit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** The clients that were refused, under the policy or the one that it is compared with. All are counted, and the worst hit kept. */
final class Victims {
    private static final int KEPT = 50_000;

    private static final class Victim {
        private long refused;
        private long refusedBefore;
        private long first;
        private long last;
        private final Set<String> limits = new TreeSet<>();

        long weight() {
            return refused + refusedBefore;
        }
    }

    private final Map<String, Victim> victims = new HashMap<>();
    private final Fingerprints refused = new Fingerprints();
    private final Fingerprints refusedBefore = new Fingerprints();

    void note(Entry entry, @Nullable Limit by, @Nullable Limit before) {
        Victim victim = victims.computeIfAbsent(entry.client(), unused -> new Victim());
        if (by != null) {
            if (victim.refused++ == 0) {
                refused.add(entry.client());
                victim.first = entry.time();
            }
            victim.last = entry.time();
            victim.limits.add(by.name());
        }
        if (before != null && victim.refusedBefore++ == 0) {
            refusedBefore.add(entry.client());
        }
        if (victims.size() > 2 * KEPT) {
            long median = victims.values().stream()
                    .mapToLong(Victim::weight)
                    .sorted()
                    .skip(KEPT)
                    .findFirst()
                    .orElseThrow();
            victims.values().removeIf(other -> other.weight() <= median);
        }
    }

    long count() {
        return refused.size();
    }

    long countNew() {
        return refused.countNotIn(refusedBefore);
    }

    long countRelieved() {
        return refusedBefore.countNotIn(refused);
    }

    /** Those for whom the measure is above 0, highest first. */
    List<Result.Client> ranked(ToLongFunction<Result.Client> measure) {
        return victims.entrySet().stream()
                .map(named -> {
                    Victim victim = named.getValue();
                    return new Result.Client(
                            named.getKey(),
                            victim.refused,
                            victim.refusedBefore,
                            List.copyOf(victim.limits),
                            victim.refused == 0 ? null : Result.instant(victim.first),
                            victim.refused == 0 ? null : Result.instant(victim.last));
                })
                .filter(client -> measure.applyAsLong(client) > 0)
                .sorted(Comparator.comparingLong(measure).reversed().thenComparing(Result.Client::client))
                .limit(Result.MOST_ROWS)
                .toList();
    }
}
