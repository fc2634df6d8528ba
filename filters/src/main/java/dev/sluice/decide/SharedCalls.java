package dev.sluice.decide;

import dev.sluice.store.Operation;
import dev.sluice.store.Store;
import dev.sluice.store.Verdict;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;

/**
 * Keeps one call to a store in flight; requests that arrive meanwhile share the next. There is no timer: a lone request
 * goes at once, and the busier the gateway is, the fewer calls a request costs.
 */
final class SharedCalls {

    /** Redis serves nobody else during a call, so a call is kept to about a millisecond of work. */
    static final int CHARGES_PER_CALL = 512;

    static final int MOST_WAITING = 10_000;

    /** Too many requests are waiting already. */
    static final class Overloaded extends RuntimeException {
        Overloaded() {
            super(null, null, false, false);
        }
    }

    private record Waiting(Operation operation, MonoSink<Verdict> sink) {}

    private final Store store;
    private final Queue<Waiting> queue = new ArrayDeque<>();
    private boolean calling;

    SharedCalls(Store store) {
        this.store = store;
    }

    Mono<Verdict> run(Operation operation) {
        return Mono.create(sink -> {
            if (enqueue(new Waiting(operation, sink))) {
                call(nextBatch(false));
            } else {
                sink.error(new Overloaded());
            }
        });
    }

    private void call(List<Waiting> batch) {
        if (batch.isEmpty()) {
            return;
        }
        Mono.defer(() -> store.run(batch.stream().map(Waiting::operation).toList()))
                .subscribe(
                        verdicts -> {
                            for (int i = 0; i < batch.size(); i++) {
                                batch.get(i).sink().success(verdicts.get(i));
                            }
                            call(nextBatch(true));
                        },
                        // Those behind a failed call fail with it, or they would wait out a second deadline.
                        error -> Stream.concat(batch.stream(), abandonQueue().stream())
                                .forEach(waiting -> waiting.sink().error(error)));
    }

    private synchronized boolean enqueue(Waiting waiting) {
        return queue.size() < MOST_WAITING && queue.add(waiting);
    }

    /** Empty if there is nothing to send, or if another call is in flight and will send it. */
    private synchronized List<Waiting> nextBatch(boolean afterOwnCall) {
        if (calling && !afterOwnCall) {
            return List.of();
        }
        List<Waiting> batch = new ArrayList<>();
        int charges = 0;
        while (charges < CHARGES_PER_CALL && !queue.isEmpty()) {
            Waiting waiting = queue.remove();
            batch.add(waiting);
            charges += waiting.operation().charges().size();
        }
        calling = !batch.isEmpty();
        return batch;
    }

    private synchronized List<Waiting> abandonQueue() {
        List<Waiting> abandoned = List.copyOf(queue);
        queue.clear();
        calling = false;
        return abandoned;
    }
}
