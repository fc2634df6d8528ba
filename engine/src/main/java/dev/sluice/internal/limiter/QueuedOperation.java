package dev.sluice.internal.limiter;

import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.RequestLoop;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.MonoSink;

/** An operation on its way through a {@link Batcher}. The call that it is part of sets its result, or its own failure. */
final class QueuedOperation {

    final Operation operation;
    final int slot;
    final RequestLoop loop;

    /** How long the store had been silent in all when it joined the queue. */
    long silenceBefore;

    private final MonoSink<StoreResult> sink;
    private @Nullable StoreResult result;
    private @Nullable Throwable failure;

    QueuedOperation(Operation operation, int slot, RequestLoop loop, MonoSink<StoreResult> sink) {
        this.operation = operation;
        this.slot = slot;
        this.loop = loop;
        this.sink = sink;
    }

    void succeed(StoreResult answer) {
        result = answer;
    }

    /** Sets its failure, unless it has an outcome. */
    void fail(Throwable error) {
        failure = isDone() ? failure : error;
    }

    boolean isDone() {
        return result != null || failure != null;
    }

    /** Tells its caller. */
    void deliver() {
        if (failure == null) {
            sink.success(result);
        } else {
            sink.error(failure);
        }
    }
}
