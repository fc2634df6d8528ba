package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.store.Operation;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/**
 * What this replica owes one counter in the store, or is owed by it. It is kept by the time of the charges, so that usage
 * lands in the window that it belongs to, and a refund finds its charge. It is not thread-safe.
 */
final class Debt {

    private static final long SECOND = TimeUnit.SECONDS.toMicros(1);
    private static final int TIMES_PER_WEIGHT = 4;

    private final NavigableMap<Long, Long> byTime = new TreeMap<>();
    private Charge charge;

    /** A bucket with what it was charged here, and as the store has it. Time refills both, so only the gap is owed. */
    private CounterState with;

    private CounterState without;

    /** Whether the store's bucket is unknown. It is then taken for empty, since its refill may be spoken for. */
    private final boolean isGuessed;

    Debt(Charge charge, long now) {
        this(
                charge,
                CounterState.unused(charge.quota(), now)
                        .admitting(charge.quota().isBucket() ? charge.quota().capacity() : 0),
                true);
    }

    Debt(Charge charge, CounterState shared) {
        this(charge, shared, false);
    }

    private Debt(Charge charge, CounterState shared, boolean isGuessed) {
        this.isGuessed = isGuessed;
        this.charge = charge;
        this.with = shared;
        this.without = shared;
    }

    /** A time at which to note a charge of now. Charges of one second share it, which keeps a log's debt short. */
    static long timeFor(long storeTime) {
        return storeTime - storeTime % SECOND;
    }

    Charge charge() {
        return charge;
    }

    /** Lets time pass on this replica's clock, under the numbers of the counter's latest charge. */
    Debt at(long now, Charge latest) {
        charge = latest;
        with = with.at(now, latest.quota());
        without = without.at(now, latest.quota());
        return this;
    }

    /** Adds a charge that was made at a time of the store's, or with a negative amount a refund of one. */
    void add(long time, long amount, long now) {
        Quota quota = charge.quota();
        long slot = switch (quota.algorithm()) {
            case FIXED_WINDOW -> firstInTheWindowOf(time);
            case TOKEN_BUCKET, LEAKY_BUCKET -> timeFor(time);
            case SLIDING_WINDOW, SLIDING_LOG, IN_FLIGHT -> time - time % Math.max(1, quota.slotMicros());
        };
        long sum = byTime.getOrDefault(slot, 0L) + amount;
        if (quota.isBucket()) {
            long tokens = Math.max(sum, -Math.min(gap(), quota.capacity()));
            with = with.adjusted(now, Math.max(0, -tokens), Math.max(0, tokens));
            sum -= tokens;
        }
        byTime.put(slot, sum);
        byTime.remove(slot, 0L);
        // What is older than this has left the window, and for a month the one after it. A bucket's refund is dated by
        // up to a whole refill earlier.
        byTime.headMap(time - 3 * quota.period().micros() - (quota.isBucket() ? quota.refillMicros() : 0))
                .clear();
    }

    long amount() {
        return gap() + byTime.values().stream().mapToLong(Long::longValue).sum();
    }

    /** The part of the amount that still counts against the limit at this time of the store's. */
    long amountAt(long time) {
        Period period = charge.quota().period();
        long from = charge.quota().algorithm() == Algorithm.FIXED_WINDOW
                ? period.windowStart(time)
                : time - period.micros();
        return amount()
                - byTime.headMap(from).values().stream()
                        .mapToLong(Long::longValue)
                        .sum();
    }

    boolean isEmpty() {
        return gap() == 0 && byTime.isEmpty();
    }

    /** The adjustments that pay all of it, after which it is empty. */
    List<Operation.Adjust> pay() {
        List<Operation.Adjust> payments = new ArrayList<>();
        if (gap() > 0) {
            payments.add(new Operation.Adjust(charge, 0, 0, gap()));
        }
        byTime.forEach((time, amount) -> payments.add(new Operation.Adjust(charge, time, -amount, 0)));
        byTime.clear();
        without = with;
        return payments;
    }

    /** Roughly how much memory it takes, where 1 is a debt of one window. */
    int weight() {
        return 1 + byTime.size() / TIMES_PER_WEIGHT;
    }

    /** One time for all charges in a window, or in a day of a month. Its start will not do: after a change of zone, a counter's window starts elsewhere. */
    private long firstInTheWindowOf(long time) {
        Period period = charge.quota().isOnTheBill()
                ? charge.quota().period().days()
                : charge.quota().period();
        Long first = byTime.ceilingKey(period.windowStart(time));
        return first != null && first < period.windowEnd(time) ? first : time;
    }

    /** What a bucket is owed. A guess alone never puts it in debt. */
    private long gap() {
        long capacity = charge.quota().capacity();
        long gap = Math.max(0, with.used() - without.used());
        return isGuessed ? Math.min(gap, Math.max(capacity, with.used() - capacity)) : gap;
    }
}
