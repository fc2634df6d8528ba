package dev.sluice.internal.limiter;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.algorithm.Totals;
import dev.sluice.internal.buffer.CacheBudget;
import dev.sluice.internal.ledger.SavedTotal;
import dev.sluice.internal.policy.Limit;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the store last said of each counter that has a ledger, to put back if the store loses it. */
final class LastTotals {
    private static final int MAX_COUNTERS = 1_000_000;
    private static final int MAX_LIMITS = 1000;
    private static final int BYTES_OF_AN_ENTRY = 450;

    record Seen(Charge charge, Totals totals, long time) {
        /** Its months that have usage. A stored count that refunds have brought back to zero is among them. */
        Stream<SavedTotal> saved() {
            return Stream.of(totals.month() - 1, totals.month())
                    .map(month -> SavedTotal.of(totals, month, time))
                    .filter(total -> total.billed() > 0 || (total.month() == totals.month() && totals.since() < time));
        }
    }

    /** Totals, and what their month had fallen to by the next operation. That is the largest number if it has not. */
    record AtRisk(Seen seen, long fellTo) {
        AtRisk(Seen seen) {
            this(seen, Long.MAX_VALUE);
        }

        long fall() {
            return seen.totals().billedIn(seen.totals().month()) - fellTo;
        }
    }

    /** A total falls with a refund, and also if the store has gone back to an older copy. The largest fall is kept until that is clear. */
    private static final class Entry {
        private Seen latest;
        private @Nullable AtRisk fall;
        private long fellAt;

        Entry(Seen first) {
            this.latest = first;
        }

        synchronized @Nullable Seen update(Seen next, long added, long verifiedAt) {
            Seen before = latest;
            // Keeping the old charge spares the garbage collector from copying each request's own.
            latest = before.charge()
                            .quota()
                            .period()
                            .equals(next.charge().quota().period())
                    ? new Seen(before.charge(), next.totals(), next.time())
                    : next;
            if (next.totals().since() > before.totals().since()) {
                return before;
            }
            int month = before.totals().month();
            long found = next.totals().billedIn(month) - (next.totals().month() == month ? added : 0);
            long size = before.totals().billedIn(month) - found;
            if (size > 0 && (fall == null || fellAt < verifiedAt || size > fall.fall())) {
                fall = new AtRisk(before, Math.max(0, found));
                fellAt = Math.max(next.time(), verifiedAt);
            }
            return null;
        }

        synchronized List<AtRisk> since(long verifiedAt) {
            return fall != null && fellAt >= verifiedAt
                    ? List.of(fall, new AtRisk(latest))
                    : List.of(new AtRisk(latest));
        }
    }

    private final Cache<Counter, Entry> entries = Caffeine.newBuilder()
            .maximumSize(MAX_COUNTERS)
            .executor(Runnable::run)
            .build();

    /** One version of each limit in each calendar. Putting back needs no number, and each key may have its own. */
    private final Cache<List<Object>, Limit> limits = Caffeine.newBuilder()
            .maximumSize(MAX_LIMITS)
            .executor(Runnable::run)
            .build();

    void join(CacheBudget budget) {
        budget.add(entries, BYTES_OF_AN_ENTRY);
    }

    /**
     * Keeps a counter's totals. If the store has begun the counter anew since the earlier ones, it gives those.
     *
     * @param added how much the operation itself has added to the month
     * @param verifiedAt when the counter's shard was last known to have all its data
     */
    @Nullable
    Seen note(Seen seen, long added, long verifiedAt) {
        Entry entry = entries.getIfPresent(seen.charge().counter());
        if (entry == null) {
            Charge charge = seen.charge();
            Limit limit = limits.get(List.of(charge.limit().id(), charge.quota().period()), unused -> charge.limit());
            entries.put(
                    charge.counter(),
                    new Entry(new Seen(new Charge(limit, charge.counter(), 1), seen.totals(), seen.time())));
        }
        return entry == null ? null : entry.update(seen, added, verifiedAt);
    }

    /** The totals that a shard may have lost since it was verified, each counter's oldest first. */
    Stream<AtRisk> atRisk(Predicate<Counter> isOnTheShard, long verifiedAt) {
        return entries.asMap().entrySet().stream()
                .filter(entry -> isOnTheShard.test(entry.getKey()))
                .flatMap(entry -> entry.getValue().since(verifiedAt).stream());
    }
}
