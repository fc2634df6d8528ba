package dev.sluice.edge.downstream;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;

/**
 * The cap on requests in progress. Any one owner may use all of it. Beyond it lies a reserve of an eighth, of which an
 * owner may take a place only while it has fewer requests than the reserve has free. So the busiest callers' newcomers are
 * refused, and a request that is running is never ended.
 */
final class RequestCap {

    private final int max;
    private final long maxWithReserve;
    private final IntSupplier waiting;
    private final AtomicInteger total = new AtomicInteger();
    private final Map<String, Integer> byOwner = new ConcurrentHashMap<>();

    /** Takes how many of the requests are waiting for a limit. Two of those count as one, since they have no upstream's connection. */
    RequestCap(int max, IntSupplier waiting) {
        this.waiting = waiting;
        this.max = max;
        this.maxWithReserve = max + (max + 7L) / 8;
    }

    /** Counts a request, unless it has to be refused. */
    boolean tryAdd(String owner) {
        int others = total.getAndIncrement() - waiting.getAsInt() / 2;
        int own = byOwner.merge(owner, 1, Integer::sum) - 1;
        if (others < max || own < maxWithReserve - others) {
            return true;
        }
        remove(owner);
        return false;
    }

    void remove(String owner) {
        byOwner.computeIfPresent(owner, (same, count) -> count == 1 ? null : count - 1);
        total.decrementAndGet();
    }

    int size() {
        return total.get();
    }

    int max() {
        return max;
    }
}
