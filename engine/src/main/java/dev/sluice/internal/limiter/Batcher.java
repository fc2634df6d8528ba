package dev.sluice.internal.limiter;

import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.RequestLoop;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Keeps one call to a store in flight; operations that arrive meanwhile share the next. There is no timer: a lone
 * request goes at once, and the busier the gateway is, the fewer calls a request costs.
 *
 * <p>A backlog is the store's doing or the gateway's. The store's fails as the store would, so that limits take their
 * failure mode. The gateway's is {@link Overloaded}, and never a way past a limit.
 */
final class Batcher {

    /**
     * The most charges in one call. Redis serves nobody else during a call, so a call is kept to a few milliseconds of
     * work.
     */
    static final int CHARGES_PER_CALL = 512;

    static final int MAX_WAITING = 10_000;

    /** Too many operations are waiting, although the store answers promptly. */
    static final class Overloaded extends RuntimeException {
        Overloaded() {
            super(null, null, false, false);
        }
    }

    private record Call(List<QueuedOperation> batch, CallDeadline callDeadline) {}

    private final BiFunction<List<QueuedOperation>, CallDeadline, Mono<Void>> store;
    private final Duration deadline;
    private final Deque<QueuedOperation> queue = new ArrayDeque<>();
    private @Nullable CallDeadline inFlight;
    private boolean released;
    private long lastSilence;
    private long totalSilence;

    /**
     * The store counts its silence during each call, and fails if it does as a whole. An operation that it leaves without
     * an outcome is first in the next call.
     */
    Batcher(BiFunction<List<QueuedOperation>, CallDeadline, Mono<Void>> store, Duration deadline) {
        this.store = store;
        this.deadline = deadline;
    }

    /**
     * Queues an operation. The call goes out when the caller's event loop has read what is ready, so that
     * those requests share it. The answer comes there too: the store's thread serves everyone, and must not be the one
     * that goes on to the upstream.
     */
    Mono<StoreResult> run(Operation operation, int slot, RequestLoop loop) {
        return Mono.create(sink -> {
            RuntimeException refusal = enqueue(new QueuedOperation(operation, slot, loop, sink));
            if (refusal == null) {
                onOrHere(loop, this::release);
            } else {
                sink.error(refusal);
            }
        });
    }

    private void release() {
        synchronized (this) {
            released = !queue.isEmpty();
        }
        callIfIdle();
    }

    synchronized boolean isIdle() {
        return inFlight == null && queue.isEmpty();
    }

    private void callIfIdle() {
        Call call = nextCall();
        if (call == null) {
            return;
        }
        Mono.defer(() -> store.apply(call.batch(), call.callDeadline()))
                .subscribe(null, error -> deliver(finish(call, error)), () -> {
                    deliver(finish(call, null));
                    callIfIdle();
                });
    }

    private synchronized @Nullable RuntimeException enqueue(QueuedOperation queued) {
        long silence = inFlight == null ? 0 : inFlight.storeWaitNanos();
        if (queue.size() >= MAX_WAITING) {
            return silence > 0 || lastSilence > 0 ? backlog() : new Overloaded();
        }
        queued.silenceBefore = totalSilence + silence;
        queue.add(queued);
        return null;
    }

    /** Takes the next batch from the queue. Null if there is nothing to send, or if a call is in flight and will send it. */
    private synchronized @Nullable Call nextCall() {
        if (inFlight != null || !released || queue.isEmpty()) {
            return null;
        }
        List<QueuedOperation> batch = new ArrayList<>();
        for (int charges = 0; charges < CHARGES_PER_CALL && !queue.isEmpty(); ) {
            QueuedOperation next = queue.remove();
            batch.add(next);
            charges += next.operation.charges().size();
        }
        released = !queue.isEmpty();
        inFlight = new CallDeadline(deadline);
        return new Call(batch, inFlight);
    }

    /**
     * Ends a call, and gives the operations that have an outcome. Those behind a failed call fail with it, or they would
     * wait out a second deadline.
     */
    private synchronized List<QueuedOperation> finish(Call call, @Nullable Throwable failure) {
        inFlight = null;
        lastSilence = call.callDeadline().storeWaitNanos();
        totalSilence += lastSilence;
        List<QueuedOperation> done = call.batch();
        for (int i = done.size() - 1; i >= 0; i--) {
            if (!done.get(i).isDone()) {
                queue.addFirst(done.remove(i));
                released = true;
            }
        }
        while (!queue.isEmpty()
                && (failure != null || totalSilence - queue.element().silenceBefore >= deadline.toNanos())) {
            QueuedOperation late = queue.remove();
            late.fail(failure == null ? backlog() : failure);
            done.add(late);
        }
        return done;
    }

    /**
     * Hands out the outcomes, in one task for each event loop. Woken for each answer, it would go back to sleep before
     * the next one came.
     */
    private static void deliver(List<QueuedOperation> done) {
        done.stream()
                .collect(Collectors.groupingBy(queued -> queued.loop, LinkedHashMap::new, Collectors.toList()))
                .forEach((loop, own) -> onOrHere(loop, () -> own.forEach(QueuedOperation::deliver)));
    }

    private static StoreException backlog() {
        return new StoreException(Reason.SLOW, "it cannot keep up", false);
    }

    /**
     * Runs a task on its event loop, or else here. An event loop that has shut down takes no tasks, and must not stop
     * the calls of everyone else.
     */
    private static void onOrHere(RequestLoop loop, Runnable task) {
        try {
            loop.execute(task);
        } catch (RejectedExecutionException stopped) {
            task.run();
        }
    }
}
