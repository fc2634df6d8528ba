package dev.sluice.internal.waiting;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.limiter.RateLimiter;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.context.SmartLifecycle;

/** A replica's queues, one for each counter that requests wait for. One lock guards them all, and is never held across a wait. */
public final class WaitQueues implements SmartLifecycle {
    private static final int HEAP_PER_REQUEST = 40 * 1024;

    /** A queue may be so many times as long as the room that all leave free. So one cannot take every place from the others. */
    private static final int SHARE = 8;

    final RateLimiter limiter;
    final AtomicLong arrivals = new AtomicLong();
    private final LongSupplier nanos;
    private final long maxWaiting;
    private final Map<Counter, WaitQueue> queues = new ConcurrentHashMap<>();
    private volatile int waiting;
    private volatile boolean isStopped;

    public WaitQueues(RateLimiter limiter, LongSupplier nanos) {
        this(limiter, nanos, Runtime.getRuntime().maxMemory() / HEAP_PER_REQUEST);
    }

    public WaitQueues(RateLimiter limiter, LongSupplier nanos, long maxWaiting) {
        this.limiter = limiter;
        this.nanos = nanos;
        this.maxWaiting = maxWaiting;
    }

    /** How many requests are waiting. */
    public int waiting() {
        return waiting;
    }

    /** Has the queues of these counters ask now, since this replica has given something back to them. */
    public void wake(List<Charge> charges) {
        for (Charge charge : charges) {
            WaitQueue queue = queues.get(charge.counter());
            if (queue != null) {
                locked(queue::wake);
            }
        }
    }

    boolean has(Counter counter) {
        return queues.containsKey(counter);
    }

    synchronized boolean holdsTheTurnOf(Counter counter) {
        WaitQueue queue = queues.get(counter);
        return queue != null && queue.turn.isHeld();
    }

    /** Gives a request a place in the queue of a status's counter. False if it has no hope there, or the gateway is stopping. */
    synchronized boolean join(QueueEntry entry, LimitStatus status, long knownWait, long timeLeft) {
        WaitQueue queue = queues.computeIfAbsent(entry.charge.counter(), counter -> new WaitQueue(this, status));
        if (isStopped || !queue.add(entry, status, knownWait, timeLeft)) {
            dropIfEmpty(queue);
            return false;
        }
        waiting = waiting + 1;
        if (queue.size() > SHARE * (maxWaiting - waiting)) {
            queue.evictOne();
        }
        return true;
    }

    /** Returns a request that has asked in vain to its place. False if the gateway is stopping. */
    synchronized boolean putBack(QueueEntry entry, LimitStatus status, long knownWait) {
        if (!isStopped) {
            entry.queue().refused(entry, status, knownWait);
        }
        return !isStopped;
    }

    /** Takes a request out of its queue. Only the first call counts. It takes what remains of the counter if the request has been admitted. */
    synchronized void leave(QueueEntry entry, @Nullable Long remaining) {
        if (!entry.hasLeft) {
            entry.hasLeft = true;
            waiting = waiting - 1;
            entry.queue().remove(entry, remaining);
            dropIfEmpty(entry.queue());
        }
    }

    synchronized LimitStatus latestOf(QueueEntry entry) {
        return entry.queue().latest().of(entry.charge);
    }

    synchronized void locked(Runnable step) {
        step.run();
    }

    int count() {
        return queues.size();
    }

    /** The time in microseconds, from no particular start. */
    long now() {
        return nanos.getAsLong() / 1000;
    }

    private void dropIfEmpty(WaitQueue queue) {
        if (queue.size() == 0) {
            queues.remove(queue.counter);
        }
    }

    @Override
    public void start() {
        isStopped = false;
    }

    /** Answers all that wait. It comes before the server drains, which would otherwise last as long as their waits. */
    @Override
    public synchronized void stop() {
        isStopped = true;
        for (WaitQueue queue : List.copyOf(queues.values())) {
            while (queue.evictOne()) {}
        }
    }

    @Override
    public boolean isRunning() {
        return !isStopped;
    }

    @Override
    public boolean isPauseable() {
        return false;
    }
}
