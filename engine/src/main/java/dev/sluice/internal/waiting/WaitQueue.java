package dev.sluice.internal.waiting;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.queue.FairQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * This replica's requests that wait for one counter. Only the head asks the store, and with it those behind it for which the last
 * answer had room. It is used under the lock of the queues. Times are microseconds.
 */
final class WaitQueue {
    /** How often the head asks while room may come at any moment. */
    static final long POLL = 50_000;

    /** How often it asks during a known wait, which a refund or a larger limit can shorten. */
    private static final long SLOW_POLL = 500_000;

    /** With many queues each asks less often, so that all together ask once in this time at most. */
    private static final long POLL_FOR_EACH_QUEUE = 2000;

    /** How long a queue has to be stuck before it takes the turn. Meanwhile, a queue that is stuck on another replica takes it. */
    private static final long PATIENCE = 4 * POLL;

    private static final int MAX_ASKING = 256;
    private static final long NEVER = Long.MAX_VALUE;

    /** The wait for room that may come at any moment. */
    static final long UNKNOWN = Long.MAX_VALUE;

    final Counter counter;
    final Turn turn;
    private final WaitQueues queues;
    private final FairQueue<QueueEntry> line;
    private LimitStatus latest;
    private long latestAt;
    private int asking;
    private long askedFor;
    private long stuckSince = NEVER;

    /** Counts the timers. Only the latest has an effect. */
    private long timers;

    WaitQueue(WaitQueues queues, LimitStatus first) {
        this.queues = queues;
        this.counter = first.charge().counter();
        this.turn = new Turn(queues);
        this.line = new FairQueue<>(first.limit().waitMicros(), false);
        this.latest = first;
        this.latestAt = queues.now();
    }

    int size() {
        return line.size() + asking;
    }

    /** The counter as it was last read. */
    LimitStatus latest() {
        return latest.after(queues.now() - latestAt);
    }

    /** Adds a request, unless those of its party that are ahead of it will plainly take up the time that it has left. */
    boolean add(QueueEntry entry, LimitStatus status, long knownWait, long timeLeft) {
        entry.queue = this;
        line.add(entry, entry.key, (double) entry.charge.needed(), queues.now());
        if (line.costWaitingWith(entry) > mostWithin(timeLeft, status)) {
            line.remove(entry);
            return false;
        }
        if (asking == 0 && entry.equals(line.next())) {
            sleep(status, knownWait, entry);
        }
        return true;
    }

    /** Turns away the request that would go last. False if none is waiting. */
    boolean evictOne() {
        if (line.size() == 0) {
            return false;
        }
        QueueEntry last = line.last();
        queues.leave(last, null);
        last.tellToGiveUp();
        return true;
    }

    /** Takes back a request that has asked in vain. */
    void refused(QueueEntry entry, LimitStatus status, long knownWait) {
        answered(entry);
        line.putBack(entry);
        stuckSince = Math.min(stuckSince, queues.now());
        if (asking == 0) {
            sleep(status, knownWait, entry);
        }
    }

    /** Removes a request. It takes what remains of the counter if the request has been admitted. */
    void remove(QueueEntry entry, @Nullable Long remaining) {
        boolean wasAsking = entry.isAsking;
        if (wasAsking) {
            answered(entry);
            line.charge(entry, remaining == null ? 0 : entry.charge.needed());
        } else {
            line.remove(entry);
        }
        if (remaining != null || size() == 0) {
            stuckSince = NEVER;
            turn.release();
        }
        if (wasAsking) {
            dispatch(requireNonNullElse(remaining, 0L));
        }
    }

    /** Has the head ask now, unless a request is asking. */
    void wake() {
        dispatch(0);
    }

    private void dispatch(long room) {
        while (line.size() > 0
                && (asking == 0
                        || (asking < MAX_ASKING && askedFor + line.next().charge.needed() <= room))) {
            QueueEntry next = line.next();
            line.removeToSend(next);
            asking++;
            askedFor += next.charge.needed();
            timers++;
            next.tellToAsk();
        }
    }

    private void answered(QueueEntry entry) {
        entry.isAsking = false;
        asking--;
        askedFor -= entry.charge.needed();
    }

    private void sleep(LimitStatus status, long knownWait, QueueEntry head) {
        latest = status;
        latestAt = queues.now();
        long timer = ++timers;
        head.loop
                .timers()
                .schedule(
                        () -> queues.locked(() -> {
                            if (timer == timers) {
                                wake();
                            }
                        }),
                        sleepBefore(knownWait),
                        TimeUnit.MICROSECONDS);
        if (latestAt - PATIENCE >= stuckSince && interval() <= SLOW_POLL) {
            turn.hold(head.charge, head.loop, this::wake);
        }
    }

    /** Polls fall on a common tick, so that those of many queues share a call to the store. */
    private long sleepBefore(long wait) {
        long interval = Math.max(interval(), turn.isHeld() && wait != UNKNOWN ? SLOW_POLL : POLL);
        if (turn.isHeld() && wait == UNKNOWN && turn.heldFor() < POLL) {
            // Slots stay unused on every replica until this one asks.
            return Math.max(POLL / 10, turn.heldFor());
        }
        return Math.min(wait, interval - Math.floorMod(latestAt + interval, POLL));
    }

    private long interval() {
        return Math.max(POLL, queues.count() * POLL_FOR_EACH_QUEUE);
    }

    /** The most that a counter can admit within a time. There is no telling where costs are given back. */
    private static double mostWithin(long micros, LimitStatus status) {
        Quota quota = status.charge().quota();
        if (quota.isInFlight() || status.limit().canChangeCost()) {
            return Double.POSITIVE_INFINITY;
        }
        double periods = (double) micros / quota.period().micros();
        return status.reading().remaining()
                + Math.ceil(quota.isBucket() ? periods * quota.count() : Math.ceil(periods) * quota.count());
    }
}
