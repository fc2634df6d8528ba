package dev.sluice.cli.replay;

import dev.sluice.cli.Table;
import dev.sluice.cli.accesslog.Entry;
import dev.sluice.internal.policy.Limit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The clients that were refused, under the policy or the one that it is compared with. All are counted, and the worst
 * hit kept.
 */
final class RefusedClients {
    private static final int KEPT = 50_000;

    private static final class RefusedClient {
        private long refused;
        private long refusedBefore;
        private long first;
        private long last;
        private final Set<String> limits = new TreeSet<>();

        long weight() {
            return refused + refusedBefore;
        }
    }

    private final Map<String, RefusedClient> refusedClients = new HashMap<>();
    private final Fingerprints refused = new Fingerprints();
    private final Fingerprints refusedBefore = new Fingerprints();

    private boolean isWhole = true;

    void note(Entry entry, @Nullable Limit by, @Nullable Limit before) {
        RefusedClient refusedClient = refusedClients.computeIfAbsent(entry.client(), unused -> new RefusedClient());
        if (by != null) {
            if (refusedClient.refused++ == 0) {
                refused.add(entry.client());
                refusedClient.first = entry.time();
            }
            refusedClient.first = Math.min(refusedClient.first, entry.time());
            refusedClient.last = Math.max(refusedClient.last, entry.time());
            refusedClient.limits.add(by.name());
        }
        if (before != null && refusedClient.refusedBefore++ == 0) {
            refusedBefore.add(entry.client());
        }
        if (refusedClients.size() > 2 * KEPT) {
            long median = refusedClients.values().stream()
                    .mapToLong(RefusedClient::weight)
                    .sorted()
                    .skip(KEPT)
                    .findFirst()
                    .orElseThrow();
            refusedClients.values().removeIf(other -> other.weight() <= median);
            isWhole = false;
        }
    }

    /** Says if clients have been left off the lists. */
    Stream<String> remarks() {
        return isWhole
                ? Stream.empty()
                : Stream.of("Over " + Table.text(2 * KEPT)
                        + " clients were refused. All are counted, but those with the fewest refusals are in no list");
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

    /** The clients for whom the measure is above 0, highest first. */
    List<ReplayResult.Client> ranked(ToLongFunction<ReplayResult.Client> measure) {
        return refusedClients.entrySet().stream()
                .map(named -> {
                    RefusedClient refusedClient = named.getValue();
                    return new ReplayResult.Client(
                            named.getKey(),
                            refusedClient.refused,
                            refusedClient.refusedBefore,
                            List.copyOf(refusedClient.limits),
                            refusedClient.refused == 0 ? null : ReplayResult.instant(refusedClient.first),
                            refusedClient.refused == 0 ? null : ReplayResult.instant(refusedClient.last));
                })
                .filter(client -> measure.applyAsLong(client) > 0)
                .sorted(Comparator.comparingLong(measure).reversed().thenComparing(ReplayResult.Client::client))
                .toList();
    }
}
