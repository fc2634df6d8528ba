package dev.sluice.internal.shedding;

import dev.sluice.internal.queue.Standing;
import java.util.function.LongUnaryOperator;

/**
 * Sets the limit of an overloaded upstream.
 *
 * <p>The model: an upstream is a pool of workers with a queue in front, whose size and speed are unknown and may change.
 * {@link OverloadDetector} finds an overload by a growing queue, and {@link DistressDetector} finds one by failures that
 * come with load. From then on this class keeps the queue short, until {@link ConcurrencyLimit} sees calm or
 * {@link FalseAlarmDetector} finds that there never was a queue.
 *
 * <p>By Little's law, throughput times idle latency is how many requests the upstream works on at once: its capacity. The
 * limit is somewhat more, so that no worker is idle and new capacity shows as more throughput. Now and then a probe
 * lowers the limit to a little under the capacity, to measure the idle latency again.
 */
final class Regulator {

    private static final double PROBE_DEPTH = 0.8;
    private static final double DEEP_PROBE_DEPTH = 0.5;

    /** With no queue at all, a very fast upstream would be idle while each answer and the next request are on their way. */
    private static final long QUEUE_LEFT_BY_A_PROBE = 2_500;

    /** The upstream's queue holds at least so much work, so that its workers stay busy through a pause of the gateway. */
    private static final long MIN_QUEUE = 25_000;

    /** A request is taken to keep a worker for at least so long, or the queue of a very fast upstream would be huge. */
    private static final double MIN_WORK = 2_500;

    /** How much each answer raises the limit, and how much where that has lately brought refusals. */
    private static final double STEP = 1.5;

    private static final double CAUTIOUS_STEP = 0.125;

    private static final long MIN_SILENCE = 500_000;

    /** For so long after a refusal, the upstream is taken to have no queue of its own. */
    private static final long REFUSAL_MEMORY = 4_000_000;

    /** Favoured callers keep their throughput until the upstream queues for this long. */
    private static final long MAX_FAVOURED_DELAY = 150_000;

    private final ProbeSchedule probes;

    /** Backlogged callers are measured apart. They get little of a probe, and their requests may cost more than others'. */
    private final IdleLatency ofBacklogged;

    private final IdleLatency ofOthers;

    private Round latest;
    private double idleLatency;
    private double latency;
    private double latencyOfBacklogged;
    private double capacity;
    private double capacityAtProbe;
    private double capacityBefore;
    private double limit;
    private boolean wasAtCapacity;
    private boolean isDrained;
    private long lastAnswer;
    private long lastRefusal = Long.MIN_VALUE / 2;

    Regulator(double idleLatency, double ofSlowRequests, double throughput, long now, LongUnaryOperator sharedTime) {
        this.probes = new ProbeSchedule(sharedTime, now + (long) (2 * idleLatency), idleLatency, ofSlowRequests);
        this.ofBacklogged = new IdleLatency(idleLatency, ofSlowRequests);
        this.ofOthers = new IdleLatency(idleLatency, ofSlowRequests);
        this.latest = new Round(now);
        this.idleLatency = idleLatency;
        this.latency = idleLatency;
        this.capacity = Math.max(0.5, throughput * idleLatency);
        this.capacityAtProbe = capacity;
        this.capacityBefore = capacity;
        this.limit = usualLimit();
        this.lastAnswer = now;
    }

    double limit() {
        return limit;
    }

    /** How far a request may go over the limit, while the backlogged have so many in flight. */
    double reserve(Standing standing, int backloggedInFlight, long now) {
        double lowered = Math.max(0, usualLimit() - limit);
        double spare = 1 + Math.sqrt(capacity) / 2;
        if (isRefusing(now)) {
            return 0;
        }
        if (standing == Standing.BACKLOGGED) {
            // A probe needs one of their requests to measure.
            return backloggedInFlight == 0 && probes.isMeasuring(now) ? lowered : 0;
        }
        if (standing == Standing.FAVOURED && !probes.isProbing(now)) {
            // The upstream's queue may be made of what the backlogged send through other replicas.
            return lowered + spare + latest.throughput() * Math.min(queueDelay(), MAX_FAVOURED_DELAY);
        }
        // It borrows a place from the backlogged, and so need not wait for their requests to end.
        return Math.min(lowered + spare, backloggedInFlight);
    }

    double idleLatency() {
        return idleLatency;
    }

    double throughput() {
        return capacity / Math.max(1, idleLatency);
    }

    double ofSlowRequests() {
        return Math.max(ofBacklogged.ofSlowRequests(), ofOthers.ofSlowRequests());
    }

    /** How long a request waits inside the upstream. */
    long queueDelay() {
        return (long) Math.max(0, latency - idleLatency);
    }

    /** Whether the upstream had more than its capacity when this request was sent, and outside a probe. */
    boolean wasAboveCapacity(Sample sample) {
        return sample.concurrency() > 1.2 * capacity
                && !probes.isProbing(sample.start() - (long) idleLatency)
                && !isRefusing(sample.end());
    }

    void noteSent(long now, int inFlight, boolean isBacklogged) {
        if (probes.isMeasuring(now)) {
            isDrained |= inFlight <= target(now) + 1;
            if (isDrained) {
                (isBacklogged ? ofBacklogged : ofOthers).measure(now);
            }
        }
    }

    void add(Sample sample) {
        long now = sample.end();
        (sample.isBacklogged() ? ofBacklogged : ofOthers).add(sample);
        if (!probes.isMeasuring(now)) {
            learn(now);
        }
        if (probes.isDue(now)) {
            probeOrSkip(now);
        }
        lastAnswer = sample.isAnswer() ? now : lastAnswer;
        lastRefusal = sample.isRefusal() ? now : lastRefusal;
        limit = limitAfter(sample);
    }

    void add(Round round) {
        boolean couldShowCapacity = round.hasShed() && wasAtCapacity;
        wasAtCapacity = limit >= capacity;
        if (round.answers() == 0) {
            return;
        }
        double seen = capacitySeenIn(round);
        boolean isAfterProbe = !probes.isProbing(round.start() - (long) (idleLatency / 2));
        if (isAfterProbe && (seen > capacity || couldShowCapacity)) {
            // If the upstream has only become slower, the next probe will tell. Until then it falls by half at most.
            capacity = Math.max(capacityAtProbe / 2, (capacity + seen) / 2);
        }
        if (isAfterProbe) {
            latest = round;
            latencyOfBacklogged =
                    round.backloggedThroughput() > 0 ? round.meanLatencyOfBacklogged() : latencyOfBacklogged;
            latency = (latency + round.meanLatency()) / 2;
            idleLatency = workIn(round) / round.throughput();
        }
    }

    private void probeOrSkip(long now) {
        double longest = Math.max(latency, latencyOfBacklogged);
        if (isSteady() && !probes.isRequired()) {
            probes.planFirstAfter(now, longest, ofSlowRequests());
            return;
        }
        probes.begin(now, longest, ofSlowRequests());
        capacityBefore = capacityAtProbe;
        capacityAtProbe = capacity;
        isDrained = false;
    }

    /** A probe costs a little throughput, and tells nothing new while the capacity stays where the last one found it. */
    private boolean isSteady() {
        return ofBacklogged.isSettled()
                && !ofOthers.isInDoubt()
                && capacity > 0.75 * capacityAtProbe
                && capacity < 1.33 * capacityAtProbe;
    }

    private void learn(long now) {
        boolean throughputFell = capacityAtProbe < 0.8 * capacityBefore;
        boolean learntOfBacklogged = ofBacklogged.learn(now, probes.isDue(now), throughputFell);
        if (ofOthers.learn(now, probes.isDue(now), throughputFell) || learntOfBacklogged) {
            capacity = Math.max(capacity, capacitySeenIn(latest));
        }
    }

    private double capacitySeenIn(Round round) {
        return Math.min(workIn(round), round.concurrency());
    }

    private double workIn(Round round) {
        double backlogged = round.backloggedThroughput();
        return backlogged * ofBacklogged.estimate() + (round.throughput() - backlogged) * ofOthers.estimate();
    }

    /** The limit moves a step with each request that ends. Towards its target it falls by half a place, so that some still go on. */
    private double limitAfter(Sample sample) {
        long now = sample.end();
        boolean isSilent = now - lastAnswer > Math.max(MIN_SILENCE, 2 * idleLatency);
        if (sample.isRefusal()) {
            return Math.max(Math.min(limit, leastForRefusals()), limit - 1);
        }
        if (sample.result() == SlotResult.FAILED && isSilent) {
            // The upstream is working through requests whose clients have left.
            return Math.max(1, limit - 1);
        }
        if (limit > target(now)) {
            return Math.max(target(now), limit - 0.5);
        }
        double step = isRefusing(now) && limit >= 1.1 * capacity ? CAUTIOUS_STEP : STEP;
        return sample.isAnswer() ? Math.min(target(now), limit + step) : limit;
    }

    /** Refusals lower the limit no further than this. */
    double leastForRefusals() {
        return Math.ceil(capacity / 2);
    }

    private boolean isRefusing(long now) {
        return now - lastRefusal < REFUSAL_MEMORY;
    }

    private double target(long now) {
        double depth = ofBacklogged.isInDoubt() || ofOthers.isInDoubt() ? DEEP_PROBE_DEPTH : PROBE_DEPTH;
        return probes.isProbing(now)
                ? Math.max(1, Math.rint(depth * capacity + throughput() * QUEUE_LEFT_BY_A_PROBE))
                : usualLimit();
    }

    /** The square root favours a replica with a small share, so that the replicas' shares even out. */
    private double usualLimit() {
        double queue = capacity * Math.max(0.25, MIN_QUEUE / Math.max(MIN_WORK, ofSlowRequests()));
        return Math.max(1, capacity + queue + 1.5 * Math.sqrt(capacity));
    }
}
