package dev.sluice.internal.shedding;

import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/** How many requests an upstream may have at once. It is a pure function of what it is told, and is not thread-safe. */
final class ConcurrencyLimit {

    /** An overload is over when nothing has been shed for so long, and for ten of the upstream's latencies. */
    private static final long CALM = 10_000_000;

    private static final long SHORTEST_LEASE = 1_000_000;

    private final LongUnaryOperator sharedTime;
    private final Baseline baseline = new Baseline();
    private OverloadDetector detector = new OverloadDetector(baseline);
    private @Nullable Regulator regulator;
    private Round round;
    private Round lastRound;
    private long lastTrouble;

    ConcurrencyLimit(long now, LongUnaryOperator sharedTime) {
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

    /** Zero while it is unknown. */
    double idleLatency() {
        return regulator == null ? baseline.cost() : regulator.idleLatency();
    }

    /** How long a request may hold its place, which is well beyond the upstream's slow requests. */
    long lease() {
        return SHORTEST_LEASE + (regulator == null ? 0 : (long) (4 * regulator.ofSlowRequests()));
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
            regulator = null;
            baseline.resume(now);
            detector = new OverloadDetector(baseline);
            detector.add(lastRound);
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
    boolean shouldShed(double waitingRate, long now) {
        if (regulator == null && detector.judge(waitingRate, now)) {
            regulate(now);
        }
        if (regulator != null) {
            lastTrouble = now;
            round.noteShed();
        }
        return regulator != null;
    }

    void add(Sample reported, boolean othersWait) {
        Sample sample = reported.timedOutIfOver(baseline.median());
        round.add(sample);
        if (regulator == null) {
            baseline.add(sample);
            detector.add(sample, othersWait);
        } else {
            regulator.add(sample, othersWait);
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
        if (detector.isDistressed()) {
            regulate(now);
        }
    }

    private void regulate(long now) {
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
