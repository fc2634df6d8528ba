package dev.sluice.cli.simulation;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;

/** Counts as the gateway does, in simulated time. Times are microseconds since the Unix epoch. */
public final class SimulatedLimiter {

    private static final int BYTES_OF_A_COUNTER = 300;
    private static final int MIN_TO_SWEEP = 50_000;
    private static final int REQUESTS_BETWEEN_SWEEPS = 1_000_000;
    private static final long RENEWAL = TimeUnit.MICROSECONDS.convert(Quota.LEASE) - 1;

    private record Due(long time, Runnable action) {}

    private final Map<Counter, CounterState> counters = new HashMap<>();

    private final PriorityQueue<Due> pending = new PriorityQueue<>(Comparator.comparingLong(Due::time));
    private final long mostCounters;
    private long now;
    private final MemoryStore store = new MemoryStore(counters, () -> now);
    private long nextSweep = MIN_TO_SWEEP;
    private long requests;
    private long dropped;

    /** Takes the share of the heap that its counters may have. */
    public SimulatedLimiter(double shareOfTheHeap) {
        this.mostCounters = (long) (shareOfTheHeap * Runtime.getRuntime().maxMemory() / BYTES_OF_A_COUNTER);
    }

    public Instant now() {
        return Instant.EPOCH.plus(now, ChronoUnit.MICROS);
    }

    /** How many counters were dropped for want of memory. Unless that is none, fewer requests may have been refused than is right. */
    public long dropped() {
        return dropped;
    }

    public void moveTo(long time) {
        while (!pending.isEmpty() && pending.element().time() <= time) {
            Due due = pending.remove();
            now = due.time();
            due.action().run();
        }
        now = time;
    }

    public Decision decide(Plan plan) {
        if (++requests % REQUESTS_BETWEEN_SWEEPS == 0 || counters.size() > nextSweep) {
            sweep();
        }
        return plan.decide(LimitStatus.of(
                plan.charges(), store.runNow(new Operation.Take(plan.charges())).readings(), now));
    }

    /** Does what the gateway's permit would: it holds what a decision has taken for so long, and then settles each true cost. */
    public void settle(Decision decision, long durationMicros, ToLongFunction<Charge> trueCost) {
        if (decision instanceof Decision.Refused) {
            return;
        }
        for (LimitStatus status : decision.statuses()) {
            long cost = trueCost.applyAsLong(status.charge());
            if (!status.reading().isExceeded()
                    && (cost != status.charge().cost() || status.limit().holdsReserves())) {
                settleAt(now + durationMicros, status.charge(), status.chargedAt(), cost);
            }
        }
    }

    private void settleAt(long end, Charge charge, long chargedAt, long cost) {
        Charge held = charge.upFront();
        if (held.quota().isInFlight() && now + RENEWAL < end) {
            pending.add(new Due(now + RENEWAL, () -> {
                store.runNow(Operation.Adjust.renewing(held, chargedAt));
                settleAt(end, charge, now, cost);
            }));
        } else if (charge.limit().holdsReserves()) {
            pending.add(new Due(end, () -> {
                store.runNow(Operation.Adjust.using(charge, end, cost));
                store.runNow(Operation.Adjust.settling(held, chargedAt, held.cost(), 0));
            }));
        } else {
            pending.add(new Due(
                    end, () -> store.runNow(Operation.Adjust.settling(charge, chargedAt, charge.cost(), cost))));
        }
    }

    /** Drops the counters that have their quota back. If memory is still short, the half that is furthest from refusing goes too. */
    private void sweep() {
        counters.values().removeIf(state -> state.resetTime() <= now);
        if (counters.values().stream().mapToLong(CounterState::weight).sum() > mostCounters * 3 / 4) {
            int before = counters.size();
            double median = counters.values().stream()
                    .mapToDouble(SimulatedLimiter::shareUsed)
                    .sorted()
                    .skip(before / 2)
                    .findFirst()
                    .orElseThrow();
            counters.values().removeIf(state -> shareUsed(state) <= median);
            dropped += before - counters.size();
        }
        nextSweep = Math.min(mostCounters, Math.max(MIN_TO_SWEEP, counters.size() * 2L));
    }

    private static double shareUsed(CounterState state) {
        return (double) state.used() / Math.max(1, state.used() + state.remaining());
    }
}
