package dev.sluice.cli.simulation;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.limiter.LocalRateLimiter;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.queue.FairnessKey;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.internal.time.VirtualLoop;
import dev.sluice.internal.waiting.WaitQueues;
import dev.sluice.internal.waiting.Waiter;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Counts as the gateway does, in simulated time. Times are microseconds since the Unix epoch. */
public final class SimulatedLimiter {

    private static final int BYTES_OF_A_COUNTER = 300;
    /** As many as a gateway with a heap of 1 GB lets wait. */
    private static final int MAX_WAITING = 25_000;

    private static final int MIN_TO_SWEEP = 50_000;
    private static final int REQUESTS_BETWEEN_SWEEPS = 1_000_000;
    private static final long RENEWAL = TimeUnit.MICROSECONDS.convert(Quota.LEASE) - 1;

    /** What became of a request. {@code waited} is null unless it waited before the decision. */
    public record Decided(Decision decision, Waiter.@Nullable Wait waited) {
        /** How long it waited in all, with any delay in a leaky bucket. */
        public long waitedMicros() {
            return (waited == null ? 0 : waited.nanos() / 1000)
                    + (decision instanceof Decision.Admitted admitted ? admitted.delayMicros() : 0);
        }
    }

    private final Map<Counter, CounterState> counters = new HashMap<>();

    private final VirtualLoop loop = new VirtualLoop(Instant.EPOCH);
    private final long mostCounters;
    private final MemoryStore store = new MemoryStore(counters, loop::micros);
    private final RateLimiter limiter = new LocalRateLimiter(store);
    private final WaitQueues queues = new WaitQueues(limiter, () -> 1000 * loop.micros(), MAX_WAITING);
    private int undecided;
    private long nextSweep = MIN_TO_SWEEP;
    private long requests;
    private long dropped;

    /** Takes the share of the heap that its counters may have. */
    public SimulatedLimiter(double shareOfTheHeap) {
        this.mostCounters = (long) (shareOfTheHeap * Runtime.getRuntime().maxMemory() / BYTES_OF_A_COUNTER);
    }

    public Instant now() {
        return TimeSource.instantOf(loop.micros());
    }

    /** How many counters were dropped for want of memory. Unless that is none, fewer requests may have been refused than is right. */
    public long dropped() {
        return dropped;
    }

    public void moveTo(long time) {
        loop.runUntil(time);
    }

    /** Moves on until no request waits. */
    public void moveToTheLastDecision() {
        while (undecided > 0) {
            loop.runNext();
        }
    }

    /** Decides a request, at once or in its turn. It takes what plans the request at the simulation's time. */
    public void decide(Policy policy, Request request, Supplier<Plan> planner, Consumer<Decided> whenDecided) {
        if (++requests % REQUESTS_BETWEEN_SWEEPS == 0 || counters.size() > nextSweep) {
            sweep();
        }
        Plan plan = planner.get();
        if (!Waiter.isNeededFor(plan)) {
            List<Reading> readings =
                    store.runNow(new Operation.Take(plan.charges())).readings();
            whenDecided.accept(new Decided(plan.decide(LimitStatus.of(plan.charges(), readings, loop.micros())), null));
            return;
        }
        undecided++;
        new Waiter(
                        queues,
                        loop,
                        plan,
                        FairnessKey.of(plan.caller(), request, policy),
                        planner,
                        charges -> limiter.acquire(charges, loop))
                .acquire()
                .subscribe(result -> {
                    undecided--;
                    whenDecided.accept(new Decided(result.acquisition().decide(result.plan()), result.waited()));
                });
    }

    /** Has the upstream answer an admitted request after so long, which may pause its counters. */
    public void answer(Decision decision, long afterMicros, RequestOutcome.Response response) {
        for (LimitStatus status : decision.statuses()) {
            if (status.limit().pauseOn().contains(response.status())) {
                at(
                        loop.micros() + afterMicros,
                        () -> store.runNow(Operation.Adjust.pausing(status.charge(), response, now())));
            }
        }
    }

    /** Does what the gateway's permit would: it holds what a decision has taken for so long, and then settles each true cost. */
    public void settle(Decision decision, long durationMicros, ToLongFunction<Charge> trueCost) {
        if (decision instanceof Decision.Refused) {
            return;
        }
        for (LimitStatus status : decision.statuses()) {
            long cost = trueCost.applyAsLong(status.charge());
            if (!status.reading().isExceeded()
                    && (cost != status.charge().cost() || status.charge().isReserve())) {
                settleAt(loop.micros() + durationMicros, status.charge(), status.chargedAt(), cost);
            }
        }
    }

    private void settleAt(long end, Charge charge, long chargedAt, long cost) {
        Charge held = charge.upFront();
        if (held.quota().isInFlight() && loop.micros() + RENEWAL < end) {
            at(loop.micros() + RENEWAL, () -> {
                store.runNow(Operation.Adjust.renewing(held, chargedAt));
                settleAt(end, charge, loop.micros(), cost);
            });
            return;
        }
        at(end, () -> {
            if (charge.isReserve()) {
                store.runNow(Operation.Adjust.using(charge, end, cost));
            }
            store.runNow(Operation.Adjust.settling(held, chargedAt, held.cost(), charge.isReserve() ? 0 : cost));
            queues.wake(List.of(charge));
        });
    }

    private void at(long time, Runnable action) {
        loop.schedule(action, time - loop.micros(), TimeUnit.MICROSECONDS);
    }

    /** Drops the counters that have their quota back. If memory is still short, the half that is furthest from refusing goes too. */
    private void sweep() {
        counters.values().removeIf(state -> state.resetTime() <= loop.micros());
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
