package dev.sluice.internal.limiter;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.algorithm.Totals;
import dev.sluice.internal.buffer.CacheBudget;
import dev.sluice.internal.ledger.SavedTotal;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the store last said of each counter that has a ledger, to put back if the store loses it. */
final class LastTotals {
    private static final int MAX_COUNTERS = 1_000_000;
    private static final int BYTES_OF_AN_ENTRY = 450;

    record Seen(Charge charge, Totals totals, long time) {
        /** Its months that have usage. */
        Stream<SavedTotal> saved() {
            return Stream.of(totals.month() - 1, totals.month())
                    .map(month -> SavedTotal.of(totals, month, time))
                    .filter(total -> total.billed() > 0);
        }
    }

    /** A total falls with a refund, and also if the store has gone back to an older copy. The one from before a fall is kept until that is clear. */
    private static final class Entry {
        private Seen latest;
        private @Nullable Seen beforeAFall;
        private long fellAt;

        Entry(Seen first) {
            this.latest = first;
        }

        synchronized @Nullable Seen update(Seen next, long verifiedAt) {
            Seen before = latest;
            latest = next;
            int month = before.totals().month();
            if (next.totals().since() > before.totals().since()) {
                return before;
            }
            if (next.totals().billedIn(month) < before.totals().billedIn(month) && fellAt < verifiedAt) {
                beforeAFall = before;
                fellAt = Math.max(next.time(), verifiedAt);
            }
            return null;
        }

        synchronized List<Seen> since(long verifiedAt) {
            return beforeAFall != null && fellAt >= verifiedAt ? List.of(beforeAFall, latest) : List.of(latest);
        }
    }

    private final Cache<Counter, Entry> entries = Caffeine.newBuilder()
            .maximumSize(MAX_COUNTERS)
            .executor(Runnable::run)
            .build();

    void join(CacheBudget budget) {
        budget.add(entries, BYTES_OF_AN_ENTRY);
    }

    /**
     * Keeps a counter's totals. If the store has begun the counter anew since the earlier ones, it gives those.
     *
     * @param verifiedAt when the counter's shard was last known to have all its data
     */
    @Nullable
    Seen note(Seen seen, long verifiedAt) {
        Entry entry = entries.getIfPresent(seen.charge().counter());
        if (entry == null) {
            entries.put(seen.charge().counter(), new Entry(seen));
        }
        return entry == null ? null : entry.update(seen, verifiedAt);
    }

    /** The totals that a shard may have lost since it was verified, each counter's oldest first. */
    Stream<Seen> atRisk(Predicate<Counter> isOnTheShard, long verifiedAt) {
        return entries.asMap().entrySet().stream()
                .filter(entry -> isOnTheShard.test(entry.getKey()))
                .flatMap(entry -> entry.getValue().since(verifiedAt).stream());
    }
}
