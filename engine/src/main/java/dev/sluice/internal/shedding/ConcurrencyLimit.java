package dev.sluice.internal.shedding;

import dev.sluice.internal.queue.Standing;
import java.util.function.Consumer;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/** How many requests an upstream may have at once. It is a pure function of what it is told, and is not thread-safe. */
final class ConcurrencyLimit {

    /** An overload is over when nothing has been shed for so long, and for ten of the upstream's latencies. */
    private static final long CALM = 10_000_000;

    private static final long MIN_LEASE = 1_000_000;

    /** Refusals that are known not to come from load are ignored, until there has been none for so long. */
    private static final long REFUSALS_IGNORED_FOR = 30_000_000;

    private final Consumer<String> changes;
    private final LongUnaryOperator sharedTime;
    private final Baseline baseline = new Baseline();
    private OverloadDetector detector = new OverloadDetector(baseline);
    private final DistressDetector distress = new DistressDetector(baseline);
    private final LowLoadRefusals lowLoadRefusals = new LowLoadRefusals();
    private FalseAlarmDetector falseAlarm = new FalseAlarmDetector(0, false);
    private @Nullable Regulator regulator;
    private Round round;
    private Round lastRound;
    private long lastTrouble;

    private long ignoresRefusalsUntil = Long.MIN_VALUE;

    /** It tells {@code changes} when an overload begins and ends, as the rest of a sentence about the upstream. */
    ConcurrencyLimit(long now, LongUnaryOperator sharedTime, Consumer<String> changes) {
        this.changes = changes;
        this.sharedTime = sharedTime;
        this.round = new Round(now);
        this.lastRound = round;
    }

    boolean isOverloaded() {
        return regulator != null;
    }

    double limit() {
        return regulator == null ? detector.allowance() : regulator.limit();
    }

    /** How far a request may go over the limit, while backlogged callers have so many in flight. */
    double reserve(Standing standing, int backloggedInFlight, long now) {
        return regulator == null ? 0 : regulator.reserve(standing, backloggedInFlight, now);
    }

    /** How far others may go over the limit while one party's burst waits for a healthy upstream. */
    double reserveForBystanders() {
        return detector.reserve();
    }

    /** Zero while it is unknown. */
    double idleLatency() {
        return regulator == null ? baseline.cost() : regulator.idleLatency();
    }

    /** How long a request may hold its place, which is well beyond the upstream's slow requests. */
    long lease() {
        return MIN_LEASE + (regulator == null ? 0 : (long) (4 * regulator.ofSlowRequests()));
    }

    /** What an overloaded upstream answers in a microsecond. */
    double throughput() {
        return regulator == null ? 0 : regulator.throughput();
    }

    long queueDelay() {
        return regulator == null ? 0 : regulator.queueDelay();
    }

    void endOverloadIfCalm(long now) {
        if (regulator != null && now - lastTrouble > CALM + 10 * regulator.idleLatency()) {
            endOverload(now);
        }
    }

    void noteArrival(long now) {
        endOverloadIfCalm(now);
        round.noteArrival();
    }

    void noteSent(long now, int inFlight, boolean isBacklogged) {
        if (regulator == null) {
            baseline.noteSent(now);
        } else {
            regulator.noteSent(now, inFlight, isBacklogged);
        }
    }

    /** Decides on a request that can wait no longer. True if it is to be shed; otherwise the limit has grown. */
    boolean shedOrWiden(double waitingRate, long now) {
        if (regulator == null && detector.judge(waitingRate, now)) {
            beginOverload("more requests only make it slower", now);
        }
        if (regulator != null) {
            lastTrouble = now;
            round.noteShed();
        }
        return regulator != null;
    }

    void add(Sample reported, boolean othersWait) {
        Sample sample = reported.timedOutIfOver(baseline.median());
        if (sample.isRefusal() && sample.end() < ignoresRefusalsUntil) {
            ignoresRefusalsUntil = sample.end() + REFUSALS_IGNORED_FOR;
            sample = sample.as(SlotResult.IRRELEVANT);
        }
        round.add(sample);
        if (regulator == null) {
            baseline.add(sample);
            detector.add(sample, othersWait);
            distress.add(sample);
        } else {
            regulator.add(sample);
            if (sample.isAnswer()
                    && regulator.wasAboveCapacity(sample)
                    && falseAlarm.isFalseAlarmAfter(
                            sample, baseline.median(), Math.min(baseline.cost(), regulator.idleLatency()))) {
                endOverload(sample.end());
            }
        }
        lowLoadRefusals.add(sample, regulator == null ? distress.usualConcurrency() + 1 : regulator.leastForRefusals());
        if (lowLoadRefusals.takeIfMany()) {
            ignoresRefusalsUntil = sample.end() + REFUSALS_IGNORED_FOR;
            if (regulator != null) {
                endOverload(sample.end());
            }
        }
        if (round.isOver(regulator == null ? baseline.cost() : regulator.ofSlowRequests())) {
            endRound(sample.end());
        }
    }

    private void endRound(long now) {
        lastRound = round;
        round = new Round(now);
        if (regulator != null) {
            regulator.add(lastRound);
            return;
        }
        detector.add(lastRound);
        if (distress.isDistressedAfter(lastRound)) {
            beginOverload("many requests fail or time out", now);
        }
    }

    private void endOverload(long now) {
        regulator = null;
        baseline.resume(now);
        detector = new OverloadDetector(baseline);
        detector.add(lastRound);
        changes.accept("is no longer overloaded");
    }

    private void beginOverload(String sign, long now) {
        changes.accept("is overloaded: " + sign);

        falseAlarm = new FalseAlarmDetector(now, distress.sawSlowAnswers() && lastRound.hasManyFailures());
        Latencies usual = baseline.latencies();
        regulator = new Regulator(
                usual == null ? lastRound.meanLatency() : usual.cost(),
                usual == null ? 0 : usual.weightedMean(),
                detector.peakThroughput(),
                now,
                sharedTime);
        lastTrouble = now;
    }
}
