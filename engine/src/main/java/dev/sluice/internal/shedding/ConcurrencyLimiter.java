package dev.sluice.internal.shedding;

import dev.sluice.internal.queue.FairQueue;
import dev.sluice.internal.queue.FairnessKey;
import java.util.function.Consumer;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/** The way to one upstream. Each {@link Slot} that it gives out has to {@link #leave}. */
public final class ConcurrencyLimiter {

    static final int MAX_WAITING = 2000;

    private static final int ALWAYS_ROOM_FOR = 32;
    private static final long HALF_LIFE = 5_000_000;
    private static final double MIN_COST = 1000;

    /** A shorter wait says nothing of how fast requests arrive. */
    private static final long MIN_TELLING_WAIT = 10_000;

    private final String upstream;
    private final ConcurrencyLimit limit;
    /** Among equals the latest goes first, as its client has most time left. */
    private final FairQueue<Slot> queue = new FairQueue<>(HALF_LIFE, true);

    private final InFlightSet inFlight = new InFlightSet();
    private volatile SheddingSettings settings = SheddingSettings.DEFAULTS;

    /** The latest time that it was told. Threads read the clock before they have the lock, and so out of order. */
    private long now;

    private long slots;

    /**
     * Makes the limiter of an upstream that is taken to be healthy.
     *
     * @param sharedTime turns this replica's time into the one that all replicas agree on
     * @param changes hears in a sentence when an overload begins or ends
     */
    public ConcurrencyLimiter(String upstream, long time, LongUnaryOperator sharedTime, Consumer<String> changes) {
        this.upstream = upstream;
        this.now = time;
        this.limit = new ConcurrencyLimit(
                time, sharedTime, change -> changes.accept("The upstream " + upstream + " " + change));
    }

    public String upstream() {
        return upstream;
    }

    public SheddingSettings settings() {
        return settings;
    }

    public void configure(SheddingSettings others) {
        settings = others;
    }

    /** Lets a request go on at once, whoever sent it, if the upstream is healthy and has room. Otherwise null. */
    public synchronized @Nullable Slot tryEnter(long time) {
        advanceTo(time);
        limit.noteArrival(now);
        return limit.isOverloaded() || queue.size() > 0 || !hasRoom(0) ? null : sentAtOnce();
    }

    /** Queues a request that could not enter. Its turn may come before this returns. It has to {@link #expire} in time. */
    public synchronized Slot queue(FairnessKey key, long time, Consumer<Boolean> turn) {
        advanceTo(time);
        Slot slot = new Slot(++slots, now, turn);
        queue.add(slot, key, Math.max(limit.idleLatency(), MIN_COST), now);
        sendWaiting();
        if (!limit.isOverloaded() && slot.state == Slot.State.WAITING && !isAtMax()) {
            if (queue.isBystander(slot) && hasRoom(limit.reserveForBystanders())) {
                send(slot);
            } else if (limit.idleLatency() > settings.longestWaitMicros()) {
                // The upstream is too slow to show within the wait how it copes.
                expire(slot, now);
            }
        }
        while (queue.size() > maxWaiting()) {
            expire(queue.last(), now);
        }
        return slot;
    }

    /** Lets a request that could not enter go on all the same, and tells whether it would have been over the limit. */
    public synchronized Slot enterInShadow(long time, Runnable ifOverTheLimit) {
        advanceTo(time);
        if (!hasRoom(0) && shedOrWiden(0)) {
            ifOverTheLimit.run();
        }
        return sentAtOnce();
    }

    /** Ends a request's wait, if it still waits. */
    public synchronized void expire(Slot slot, long time) {
        advanceTo(time);
        if (slot.state != Slot.State.WAITING) {
            return;
        }
        long waited = now - slot.since;
        if (shedOrWiden(waited < MIN_TELLING_WAIT ? 0 : (double) queue.size() / waited)) {
            queue.removeToShed(slot);
            slot.state = Slot.State.OVER;
            slot.turn.accept(false);
        } else {
            send(slot);
        }
        sendWaiting();
    }

    /** Gives up a request's place, in the queue or at the upstream. Only the first call counts. */
    public synchronized void leave(Slot slot, SlotResult result, long time) {
        advanceTo(time);
        Slot.State state = slot.state;
        slot.state = Slot.State.OVER;
        if (state == Slot.State.WAITING) {
            queue.remove(slot);
        } else if (state == Slot.State.SENT) {
            Sample sample = new Sample(slot.since, now, result, slot.concurrency, slot.isBacklogged());
            boolean wasInFlight = inFlight.remove(slot, sample.isAnswer());
            if (wasInFlight || sample.latency() < Sample.MIN_LONG_POLL) {
                limit.add(sample, queue.size() > 0);
            }
            queue.charge(slot, costOf(sample));
        }
        sendWaiting();
    }

    public synchronized UpstreamStatus status(long time) {
        advanceTo(time);
        limit.endOverloadIfCalm(now);
        return new UpstreamStatus(
                upstream,
                limit.isOverloaded(),
                settings.isShadow(),
                (int) Math.round(settings.clamp(limit.limit())),
                inFlight.inFlight(),
                queue.size());
    }

    private void advanceTo(long time) {
        now = Math.max(now, time);
    }

    /** Time in the upstream's own queue is no work, and would make a cheap request look costly. Failing fast is no saving. */
    private long costOf(Sample sample) {
        long least = sample.result() == SlotResult.FAILED ? (long) limit.idleLatency() : sample.latency() / 8;
        return Math.max(least, sample.latency() - limit.queueDelay());
    }

    /** More than an overloaded upstream can serve within the wait would only hold their connections, to be shed later. */
    private double maxWaiting() {
        return limit.isOverloaded()
                ? Math.min(MAX_WAITING, ALWAYS_ROOM_FOR + limit.throughput() * settings.longestWaitMicros())
                : MAX_WAITING;
    }

    /** True if a request that can wait no longer is to be shed; otherwise the limit has grown. */
    private boolean shedOrWiden(double waitingRate) {
        return (isAtMax() && !limit.isOverloaded()) || limit.shedOrWiden(waitingRate, now);
    }

    private boolean hasRoom(double reserve) {
        return !isAtMax() && inFlight.held() + 0.5 < settings.clamp(limit.limit() + reserve);
    }

    private boolean isAtMax() {
        return inFlight.inFlight() >= settings.max();
    }

    private void sendWaiting() {
        if (limit.isOverloaded()) {
            long lease = limit.lease();
            inFlight.endLeasesFromBefore(now - lease);
            if (queue.size() > 0 && now - inFlight.lastSent() > lease && !isAtMax()) {
                // Nothing moves. One more request shows whether that is the upstream's fault.
                send(queue.next());
            }
        }
        while (queue.size() > 0 && hasRoom(limit.reserve(queue.standingOfNext(), queue.backloggedInFlight(), now))) {
            send(queue.next());
        }
    }

    private void send(Slot waiting) {
        queue.removeToSend(waiting);
        noteSent(waiting);
        waiting.turn.accept(true);
    }

    private Slot sentAtOnce() {
        Slot slot = new Slot(++slots, now, unused -> {});
        noteSent(slot);
        return slot;
    }

    private void noteSent(Slot slot) {
        slot.state = Slot.State.SENT;
        // No two get the same time, since a cohort knows its requests by that.
        slot.since = ++now;
        inFlight.add(slot);
        slot.concurrency = inFlight.held();
        limit.noteSent(now, inFlight.held(), slot.isBacklogged());
    }
}
