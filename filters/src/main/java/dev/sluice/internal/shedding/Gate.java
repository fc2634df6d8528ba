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
    private Bounds bounds = Bounds.NONE;

    /** Takes what turns this replica's time into the one that all replicas agree on. */
    public Gate(String upstream, long now, LongUnaryOperator sharedTime) {
        this.upstream = upstream;
        this.limit = new ConcurrencyLimit(now, sharedTime);
    }

    public synchronized void setBounds(Bounds others) {
        bounds = others;
    }

    /** Lets a request go on at once, whoever sent it, if the upstream is healthy and has room. Otherwise null. */
    public synchronized @Nullable Ticket tryEnter(long now) {
        limit.noteArrival(now);
        return limit.isOverloaded() || queue.size() > 0 || !hasRoom(0) ? null : sentAtOnce(now);
    }

    /** Queues a request that could not enter. Its turn may come before this returns. It has to {@link #expire} in time. */
    public synchronized Ticket queue(Party party, long longestWait, long now, Consumer<Boolean> turn) {
        Ticket ticket = new Ticket(now, turn);
        queue.add(ticket, party, limit.idleLatency());
        sendWaiting(now);
        while (queue.size() > mostWaiting(longestWait)) {
            expire(queue.last(), now);
        }
        if (!limit.isOverloaded() && limit.idleLatency() > longestWait && !isAtMax()) {
            // The upstream is too slow to show within the wait how it copes.
            expire(ticket, now);
        }
        return ticket;
    }

    /** Lets a request that could not enter go on all the same, and tells whether it would have been over the limit. */
    public synchronized Ticket enterInShadow(long now, Runnable ifOverTheLimit) {
        if (!hasRoom(0) && shouldShed(0, now)) {
            ifOverTheLimit.run();
        }
        return sentAtOnce(now);
    }

    /** Ends a request's wait, if it still waits. */
    public synchronized void expire(Ticket ticket, long now) {
        if (ticket.state != Ticket.State.WAITING) {
            return;
        }
        long waited = now - ticket.since;
        if (shouldShed(waited < SHORTEST_TELLING_WAIT ? 0 : (double) queue.size() / waited, now)) {
            queue.removeToShed(ticket);
            ticket.state = Ticket.State.OVER;
            ticket.turn.accept(false);
        } else {
            send(ticket, now);
        }
        sendWaiting(now);
    }

    /** Gives up a request's place, in the queue or at the upstream. Only the first call counts. */
    public synchronized void leave(Ticket ticket, Result result, long now) {
        Ticket.State state = ticket.state;
        ticket.state = Ticket.State.OVER;
        if (state == Ticket.State.WAITING) {
            queue.remove(ticket);
        } else if (state == Ticket.State.SENT) {
            Sample sample = new Sample(ticket.since, now, result, ticket.isBacklogged);
            places.remove(ticket, sample.isAnswer());
            limit.add(sample, queue.size() > 0);
            // Time in the upstream's own queue is no work, and would make a cheap request look costly.
            queue.charge(ticket, Math.max(sample.latency() / 8, sample.latency() - limit.queueDelay()));
        }
        sendWaiting(now);
    }

    public synchronized UpstreamStatus status(long now) {
        limit.endOverloadIfCalm(now);
        return new UpstreamStatus(
                upstream,
                limit.isOverloaded(),
                (int) Math.round(bounds.clamp(limit.limit())),
                places.inFlight(),
                queue.size());
    }

    /** More than an overloaded upstream can serve within the wait would only hold their connections, to be shed later. */
    private double mostWaiting(long longestWait) {
        return limit.isOverloaded()
                ? Math.min(MOST_WAITING, ALWAYS_ROOM_FOR + limit.throughput() * longestWait)
                : MOST_WAITING;
    }

    private boolean shouldShed(double waitingRate, long now) {
        return (isAtMax() && !limit.isOverloaded()) || limit.shouldShed(waitingRate, now);
    }

    private boolean hasRoom(double reserve) {
        return !isAtMax() && places.held() + 0.5 < bounds.clamp(limit.limit() + reserve);
    }

    private boolean isAtMax() {
        return places.inFlight() >= bounds.max();
    }

    private void sendWaiting(long now) {
        if (limit.isOverloaded()) {
            long lease = limit.lease();
            places.endLeasesFromBefore(now - lease);
            if (queue.size() > 0 && now - places.lastSent() > lease && !isAtMax()) {
                // Nothing moves. One more request shows whether that is the upstream's fault.
                send(queue.next(), now);
            }
        }
        while (queue.size() > 0 && hasRoom(limit.reserve(queue.standingOfNext(), queue.backloggedInFlight(), now))) {
            send(queue.next(), now);
        }
    }

    private void send(Ticket waiting, long now) {
        queue.removeToSend(waiting);
        noteSent(waiting, now);
        waiting.turn.accept(true);
    }

    private Ticket sentAtOnce(long now) {
        Ticket ticket = new Ticket(now, unused -> {});
        noteSent(ticket, now);
        return ticket;
    }

    private void noteSent(Ticket ticket, long now) {
        ticket.state = Ticket.State.SENT;
        ticket.since = now;
        places.add(ticket);
        limit.noteSent(now, places.held(), ticket.isBacklogged);
    }
}
