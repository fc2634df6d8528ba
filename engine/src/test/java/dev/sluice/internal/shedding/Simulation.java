package dev.sluice.internal.shedding;

import dev.sluice.internal.queue.FairnessKey;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** Replicas in front of one upstream with a pool of workers and a queue, in simulated time. */
final class Simulation {

    static final long SECOND = 1_000_000;
    static final long MAX_WAIT = SheddingSettings.DEFAULTS.longestWaitMicros();

    /** The time that a request takes to reach a worker, and its answer to come back. */
    private static final long NETWORK = 200;

    enum Fate {
        SERVED,
        SHED,
        LATE,
        FAILED
    }

    record Outcome(String tenant, long arrival, Fate fate, long latency, long work) {}

    /** A worker's time for a request. */
    interface Work extends ToLongFunction<Random> {

        /** These take no worker: an answer from a cache, a broken endpoint's 503, a long poll, and a client that soon leaves. */
        long CACHED = 0;

        long BROKEN = -1;
        long LONG_POLL = -2;
        long CANCELLED = -3;

        /** With a standard deviation of 30%. */
        static Work around(double millis) {
            return random -> (long) (1000 * millis * Math.exp(0.3 * random.nextGaussian() - 0.045));
        }

        static Work exponential(double millis) {
            return random -> (long) (1000 * millis * random.nextExponential());
        }

        default Work mixedWith(double share, Work other) {
            return random -> (random.nextDouble() < share ? other : this).applyAsLong(random);
        }
    }

    private record Event(long time, long order, Runnable action) {}

    private final PriorityQueue<Event> events = new PriorityQueue<>((one, other) ->
            one.time != other.time ? Long.compare(one.time, other.time) : Long.compare(one.order, other.order));
    private final Deque<Call> backlog = new ArrayDeque<>();
    private final List<ConcurrencyLimiter> limiters = new ArrayList<>();
    private final List<Outcome> outcomes = new ArrayList<>();
    private final Random random;
    private long now;
    private long order;
    private int busy;

    int workers;
    double slowdown = 1;
    long patience = SECOND;

    /** Beyond this the upstream answers 503. */
    int longestBacklog = Integer.MAX_VALUE;

    /** The share of requests that fail whatever the load, and how long they take to. */
    double failures;

    long timeToFail;

    /** For so long in every fifth of a second the gateways hear no answer, as in a garbage collection. */
    long pause;

    /** The replicas' clocks differ by up to 5 ms. */
    Simulation(long seed, int replicas, int workers) {
        this.random = new Random(seed);
        this.workers = workers;
        long phase = random.nextInt(60_000_000);
        for (int replica = 0; replica < replicas; replica++) {
            long skew = phase + random.nextInt(5_000);
            limiters.add(new ConcurrencyLimiter("upstream", 0, time -> time + skew, change -> {}));
        }
    }

    /** Offers requests at random times, at a rate in a second. The tenant "higher" has priority, and each of "crowd" is another. */
    Simulation offer(String tenant, double rate, Work work, double from, double to) {
        return at(from, unused -> arrive(tenant, rate, work, to));
    }

    Simulation at(double second, Consumer<Simulation> change) {
        after((long) (second * SECOND) - now, () -> {
            change.accept(this);
            work();
        });
        return this;
    }

    Simulation run() {
        for (Event event = events.poll(); event != null; event = events.poll()) {
            now = event.time();
            event.action().run();
        }
        return this;
    }

    List<UpstreamStatus> status() {
        return limiters.stream().map(limiter -> limiter.status(now)).toList();
    }

    Stream<Outcome> between(double from, double to) {
        return outcomes.stream()
                .filter(outcome -> outcome.arrival() >= from * SECOND && outcome.arrival() < to * SECOND);
    }

    /** How many workers were busy, on average, with requests that were answered in time. */
    double usefulWorkers(double from, double to, Predicate<String> tenants) {
        return between(from, to)
                        .filter(outcome -> outcome.fate() == Fate.SERVED && tenants.test(outcome.tenant()))
                        .mapToLong(Outcome::work)
                        .sum()
                / (to - from)
                / SECOND;
    }

    double usefulWorkers(double from, double to) {
        return usefulWorkers(from, to, tenant -> true);
    }

    double share(Fate fate) {
        return share(fate, tenant -> true);
    }

    double share(Fate fate, Predicate<String> tenants) {
        return outcomes.stream()
                .filter(outcome -> tenants.test(outcome.tenant()))
                .mapToInt(outcome -> outcome.fate() == fate ? 1 : 0)
                .average()
                .orElseThrow();
    }

    private void after(long delay, Runnable action) {
        events.add(new Event(now + delay, order++, action));
    }

    private void arrive(String tenant, double rate, Work work, double to) {
        if (now < to * SECOND) {
            new Call(tenant, work.applyAsLong(random)).start();
            after((long) (random.nextExponential() / rate * SECOND), () -> arrive(tenant, rate, work, to));
        }
    }

    /** A worker serves a request whether or not its client is still there. */
    private void work() {
        while (busy < workers && !backlog.isEmpty()) {
            Call call = backlog.remove();
            busy++;
            after((long) (call.work * slowdown), () -> {
                busy--;
                after(
                        NETWORK + Math.max(0, pause - now % (SECOND / 5)),
                        () -> call.end(Fate.SERVED, SlotResult.ANSWERED));
                work();
            });
        }
    }

    private final class Call {
        private final String tenant;
        private final long work;
        private final long arrival = now;
        private final ConcurrencyLimiter limiter = limiters.get(random.nextInt(limiters.size()));
        private Slot slot;
        private boolean isOver;

        Call(String tenant, long work) {
            this.tenant = tenant;
            this.work = work;
        }

        void start() {
            slot = limiter.tryEnter(now);
            if (slot != null) {
                after(NETWORK, this::reachTheUpstream);
            } else {
                FairnessKey party =
                        new FairnessKey(tenant.equals("higher") ? 0 : 1, tenant.equals("crowd") ? "t" + order : tenant);
                slot = limiter.queue(
                        party,
                        now,
                        goesOn -> after(
                                NETWORK, goesOn ? this::reachTheUpstream : () -> end(Fate.SHED, SlotResult.ABANDONED)));
                after(MAX_WAIT, () -> limiter.expire(slot, now));
            }
            after(work == Work.LONG_POLL ? 60 * SECOND : patience, () -> end(Fate.LATE, SlotResult.ABANDONED));
        }

        private void reachTheUpstream() {
            if (work == Work.BROKEN) {
                after(10 * NETWORK, () -> end(Fate.FAILED, SlotResult.FAILED));
            } else if (work == Work.LONG_POLL) {
                after(30 * SECOND, () -> end(Fate.SERVED, SlotResult.ANSWERED));
            } else if (work == Work.CANCELLED) {
                after(SECOND / 3, () -> end(Fate.LATE, SlotResult.ABANDONED));
            } else if (work == Work.CACHED) {
                after(10 * NETWORK, () -> end(Fate.SERVED, SlotResult.ANSWERED));
            } else if ((busy >= workers && backlog.size() >= longestBacklog) || random.nextDouble() < failures) {
                after(NETWORK + timeToFail, () -> end(Fate.FAILED, SlotResult.FAILED));
            } else {
                backlog.add(this);
                work();
            }
        }

        private void end(Fate fate, SlotResult result) {
            if (!isOver) {
                isOver = true;
                limiter.leave(slot, result, now);
                outcomes.add(new Outcome(tenant, arrival, fate, now - arrival, work));
            }
        }
    }
}
