package dev.sluice.internal.keys;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Runs so many look-ups at once, and the newest first. When more come than the service can take, a queue in order of arrival
 * would start each just as its client gives up. This way the service answers clients that are still waiting.
 *
 * <p>A service with few workers answers later the more it is asked. So fewer run at once while its answers come too late.
 */
final class LookUpQueue {

    private static final int MAX_WAITING = 4096;
    private static final int MIN_AT_ONCE = 4;
    private static final double INCREASE = 0.25;

    private record Waiting(long since, Supplier<Mono<?>> start, Runnable drop) {}

    private final int maxAtOnce;
    private final long patience;
    private final LongSupplier nanos;
    private final Deque<Waiting> waiting = new ArrayDeque<>();
    private final AtomicInteger drains = new AtomicInteger();
    private double atOnce;
    private int running;

    /** How long an answer takes lately, and the least that it has been, in nanoseconds. */
    private double usual;

    private double fastest = Double.MAX_VALUE;

    /** Takes how long a client waits. */
    LookUpQueue(int maxAtOnce, Duration patience, LongSupplier nanos) {
        this.maxAtOnce = maxAtOnce;
        this.atOnce = maxAtOnce;
        this.patience = patience.toNanos();
        this.nanos = nanos;
    }

    /** Runs a look-up in its turn, and to its end. If it has not begun when its client's patience is over, the result is {@code dropped}. */
    <T> Mono<T> run(Supplier<Mono<T>> lookUp, Mono<T> dropped) {
        return Mono.create(sink -> {
            UnaryOperator<Mono<T>> answering = result ->
                    result.doOnSuccess(sink::success).doOnError(sink::error).onErrorComplete();
            synchronized (this) {
                waiting.add(new Waiting(
                        nanos.getAsLong(),
                        () -> answering.apply(Mono.defer(lookUp)),
                        () -> answering.apply(dropped).subscribe()));
            }
            drain();
        });
    }

    /** One thread drains at a time, so a look-up that ends at once does not deepen the stack. */
    private void drain() {
        for (int due = drains.getAndIncrement() == 0 ? 1 : 0; due > 0; due = drains.addAndGet(-due)) {
            for (Runnable step = nextStep(); step != null; step = nextStep()) {
                step.run();
            }
        }
    }

    private synchronized @Nullable Runnable nextStep() {
        long now = nanos.getAsLong();
        if (waiting.size() > MAX_WAITING
                || (!waiting.isEmpty() && now - waiting.getFirst().since() >= patience)) {
            return waiting.removeFirst().drop();
        }
        if (waiting.isEmpty() || running + 1 > atOnce) {
            return null;
        }
        running++;
        Waiting newest = waiting.removeLast();
        return () -> newest.start().get().doFinally(signal -> ended(now)).subscribe();
    }

    private void ended(long start) {
        synchronized (this) {
            running--;
            long took = nanos.getAsLong() - start;
            usual = usual == 0 ? took : usual + (took - usual) / 4;
            // A service that is this slow with the fewest look-ups is not slowed by them.
            fastest = atOnce == MIN_AT_ONCE ? usual : Math.min(fastest, usual);
            boolean wasLate = usual > Math.max(0.9 * patience, 1.25 * fastest);
            atOnce = Math.max(MIN_AT_ONCE, Math.min(maxAtOnce, atOnce + (wasLate ? -1 : INCREASE)));
        }
        drain();
    }
}
