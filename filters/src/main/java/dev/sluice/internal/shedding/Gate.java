package dev.sluice.internal.shedding;

import java.util.function.Consumer;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/** The way to one upstream. Each {@link Ticket} that it gives out has to {@link #leave}. */
public final class Gate {

    static final int MOST_WAITING = 2000;

    private static final int ALWAYS_ROOM_FOR = 32;

    /** A shorter wait says nothing of how fast requests arrive. */
    private static final long SHORTEST_TELLING_WAIT = 10_000;

    private final String upstream;
    private final ConcurrencyLimit limit;
    private final FairQueue queue = new FairQueue();
    private final Places places = new Places();
    private volatile GateSettings settings = GateSettings.DEFAULTS;

    /** The latest time that it was told. Threads read the clock before they have the lock, and so out of order. */
    private long now;

    /**
     * Makes the gate of an upstream that is taken to be healthy.
     *
     * @param sharedTime turns this replica's time into the one that all replicas agree on
     * @param changes hears in a sentence when an overload begins or ends
     */
    public Gate(String upstream, long time, LongUnaryOperator sharedTime, Consumer<String> changes) {
        this.upstream = upstream;
        this.now = time;
        this.limit = new ConcurrencyLimit(
                time, sharedTime, change -> changes.accept("The upstream " + upstream + " " + change));
    }

    public String upstream() {
        return upstream;
    }

    public GateSettings settings() {
        return settings;
    }

    public void configure(GateSettings others) {
        settings = others;
    }

    /** Lets a request go on at once, whoever sent it, if the upstream is healthy and has room. Otherwise null. */
    public synchronized @Nullable Ticket tryEnter(long time) {
        advanceTo(time);
        limit.noteArrival(now);
        return limit.isOverloaded() || queue.size() > 0 || !hasRoom(0) ? null : sentAtOnce();
    }

    /** Queues a request that could not enter. Its turn may come before this returns. It has to {@link #expire} in time. */
    public synchronized Ticket queue(Party party, long time, Consumer<Boolean> turn) {
        advanceTo(time);
        Ticket ticket = new Ticket(now, turn);
        queue.add(ticket, party, limit.idleLatency());
        sendWaiting();
        if (!limit.isOverloaded() && ticket.state == Ticket.State.WAITING && !isAtMax()) {
            if (queue.isBystander(ticket) && hasRoom(limit.reserveForBystanders())) {
                send(ticket);
            } else if (limit.idleLatency() > settings.longestWaitMicros()) {
                // The upstream is too slow to show within the wait how it copes.
                expire(ticket, now);
            }
        }
        while (queue.size() > mostWaiting()) {
            expire(queue.last(), now);
        }
        return ticket;
    }

    /** Lets a request that could not enter go on all the same, and tells whether it would have been over the limit. */
    public synchronized Ticket enterInShadow(long time, Runnable ifOverTheLimit) {
        advanceTo(time);
        if (!hasRoom(0) && shedOrWiden(0)) {
            ifOverTheLimit.run();
        }
        return sentAtOnce();
    }

    /** Ends a request's wait, if it still waits. */
    public synchronized void expire(Ticket ticket, long time) {
        advanceTo(time);
        if (ticket.state != Ticket.State.WAITING) {
            return;
        }
        long waited = now - ticket.since;
        if (shedOrWiden(waited < SHORTEST_TELLING_WAIT ? 0 : (double) queue.size() / waited)) {
            queue.removeToShed(ticket);
            ticket.state = Ticket.State.OVER;
            ticket.turn.accept(false);
        } else {
            send(ticket);
        }
        sendWaiting();
    }

    /** Gives up a request's place, in the queue or at the upstream. Only the first call counts. */
    public synchronized void leave(Ticket ticket, Result result, long time) {
        advanceTo(time);
        Ticket.State state = ticket.state;
        ticket.state = Ticket.State.OVER;
        if (state == Ticket.State.WAITING) {
            queue.remove(ticket);
        } else if (state == Ticket.State.SENT) {
            Sample sample = new Sample(ticket.since, now, result, ticket.concurrency, ticket.isBacklogged);
            boolean hadItsPlace = places.remove(ticket, sample.isAnswer());
            if (hadItsPlace || sample.latency() < Sample.SHORTEST_LONG_POLL) {
                limit.add(sample, queue.size() > 0);
            }
            queue.charge(ticket, costOf(sample));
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
                places.inFlight(),
                queue.size());
    }

    private void advanceTo(long time) {
        now = Math.max(now, time);
    }

    /** Time in the upstream's own queue is no work, and would make a cheap request look costly. Failing fast is no saving. */
    private long costOf(Sample sample) {
        long least = sample.result() == Result.FAILED ? (long) limit.idleLatency() : sample.latency() / 8;
        return Math.max(least, sample.latency() - limit.queueDelay());
    }

    /** More than an overloaded upstream can serve within the wait would only hold their connections, to be shed later. */
    private double mostWaiting() {
        return limit.isOverloaded()
                ? Math.min(MOST_WAITING, ALWAYS_ROOM_FOR + limit.throughput() * settings.longestWaitMicros())
                : MOST_WAITING;
    }

    /** True if a request that can wait no longer is to be shed; otherwise the limit has grown. */
    private boolean shedOrWiden(double waitingRate) {
        return (isAtMax() && !limit.isOverloaded()) || limit.shedOrWiden(waitingRate, now);
    }

    private boolean hasRoom(double reserve) {
        return !isAtMax() && places.held() + 0.5 < settings.clamp(limit.limit() + reserve);
    }

    private boolean isAtMax() {
        return places.inFlight() >= settings.max();
    }

    private void sendWaiting() {
        if (limit.isOverloaded()) {
            long lease = limit.lease();
            places.endLeasesFromBefore(now - lease);
            if (queue.size() > 0 && now - places.lastSent() > lease && !isAtMax()) {
                // Nothing moves. One more request shows whether that is the upstream's fault.
                send(queue.next());
            }
        }
        while (queue.size() > 0 && hasRoom(limit.reserve(queue.standingOfNext(), queue.backloggedInFlight(), now))) {
            send(queue.next());
        }
    }

    private void send(Ticket waiting) {
        queue.removeToSend(waiting);
        noteSent(waiting);
        waiting.turn.accept(true);
    }

    private Ticket sentAtOnce() {
        Ticket ticket = new Ticket(now, unused -> {});
        noteSent(ticket);
        return ticket;
    }

    private void noteSent(Ticket ticket) {
        ticket.state = Ticket.State.SENT;
        // No two get the same time, since a cohort knows its requests by that.
        ticket.since = ++now;
        places.add(ticket);
        ticket.concurrency = places.held();
        limit.noteSent(now, places.held(), ticket.isBacklogged);
    }
}
