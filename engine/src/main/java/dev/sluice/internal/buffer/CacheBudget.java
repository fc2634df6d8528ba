package dev.sluice.internal.buffer;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Policy.Eviction;
import dev.sluice.internal.time.BackgroundScheduler;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.LongSupplier;

/**
 * One share of the heap for all caches. A cache may take what the others leave unused. When they want more than there is, the largest
 * shrink first.
 */
public final class CacheBudget {
    private static final long HEAP = Runtime.getRuntime().maxMemory();

    /** What a counter takes while the store lacks its usage and its entry in the directory. */
    private static final int BYTES_OF_AN_UNSENT_COUNTER = 1200;

    /** How many tenants' counters can wait for the store. They may take most of the budget, since dropping one loses money. */
    public static final int MAX_UNSENT_COUNTERS = (int) Math.min(200_000, HEAP / 3 / BYTES_OF_AN_UNSENT_COUNTER);

    private static final Duration INTERVAL = Duration.ofMillis(250);

    private record Member(Eviction<?, ?> eviction, LongSupplier size, long bytesEach, long ownMaximum) {
        long bytes() {
            return size.getAsLong() * bytesEach;
        }
    }

    private final long total;
    private final List<Member> members = new CopyOnWriteArrayList<>();
    private final List<LongSupplier> unsentCounters = new CopyOnWriteArrayList<>();

    public CacheBudget() {
        this(HEAP * 2 / 5);
    }

    CacheBudget(long total) {
        this.total = total;
    }

    public CacheBudget start(BackgroundScheduler scheduler) {
        scheduler.repeat("the caches' budget", INTERVAL, this::divide);
        return this;
    }

    /** Takes in a bounded cache, with the bytes of an entry or of a unit of its weight. Its own maximum still holds. */
    public void add(Cache<?, ?> cache, long bytesEach) {
        var eviction = cache.policy().eviction().orElseThrow();
        members.add(new Member(
                eviction,
                () -> eviction.weightedSize().orElseGet(cache::estimatedSize),
                bytesEach,
                eviction.getMaximum()));
    }

    /** Has the caches make room for the counters that wait for the store. */
    public void makeRoomFor(LongSupplier counters) {
        unsentCounters.add(counters);
    }

    void divide() {
        long unsent = unsentCounters.stream().mapToLong(LongSupplier::getAsLong).sum() * BYTES_OF_AN_UNSENT_COUNTER;
        long left = Math.max(total / 8, total - unsent);
        List<Map.Entry<Member, Long>> smallestFirst = members.stream()
                .map(member -> Map.entry(member, member.bytes()))
                .sorted(Map.Entry.comparingByValue())
                .toList();
        long[] shares = new long[smallestFirst.size()];
        long[] kept = new long[shares.length];
        for (int i = 0; i < shares.length; i++) {
            shares[i] = left / (shares.length - i);
            kept[i] = Math.min(shares[i], smallestFirst.get(i).getValue());
            left -= kept[i];
        }
        for (int i = 0; i < shares.length; i++) {
            Member member = smallestFirst.get(i).getKey();
            member.eviction()
                    .setMaximum(
                            Math.min(member.ownMaximum(), Math.max(shares[i], kept[i] + left) / member.bytesEach()));
        }
    }
}
