package dev.sluice.internal.limiter;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * How long a store has been silent during one call.
 *
 * <p>It is counted in short steps on the thread that reads the store's replies, which looks for one between any two
 * steps. A step that comes late was held up by this process, through a collection, a cold start or a busy CPU, and counts
 * no more than one on time. Otherwise flooding the gateway would be the way around its limits.
 */
final class CallDeadline {

    private static final int STEPS = 25;

    private final long allowed;
    private final long step;
    private long lastStep;
    private volatile long nanos;

    CallDeadline(Duration deadline) {
        this.allowed = deadline.toNanos();
        this.step = allowed / STEPS;
    }

    /** Completes at the deadline. */
    Mono<Void> count(Scheduler replyThread) {
        lastStep = replyThread.now(TimeUnit.NANOSECONDS);
        return Mono.delay(Duration.ofNanos(step), replyThread)
                .doOnNext(tick -> {
                    long now = replyThread.now(TimeUnit.NANOSECONDS);
                    nanos = nanos() + (now - lastStep <= 2 * step ? now - lastStep : step);
                    lastStep = now;
                })
                .repeat(() -> nanos < allowed)
                .then();
    }

    long nanos() {
        return nanos;
    }

    /** The same, or 0 while it is within what sending and reading may have taken. */
    long storeWaitNanos() {
        return nanos > 3 * step ? nanos : 0;
    }
}
