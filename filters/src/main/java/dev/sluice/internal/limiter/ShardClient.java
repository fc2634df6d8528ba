package dev.sluice.internal.limiter;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.load.InlineLimit;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.SharedStore.Shard;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import dev.sluice.internal.store.StoreResult;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.circuitbreaker.CircuitBreaker.State;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * The way to one shard: shared calls, a deadline and a circuit breaker. While the breaker is not closed no request waits
 * on the shard: a probe in the background finds out when it is back.
 */
final class ShardClient {

    private static final Logger log = LoggerFactory.getLogger(ShardClient.class);

    private static final Duration FIRST_CALL_DEADLINE = Duration.ofSeconds(5);

    /**
     * The limit that probes are charged to. A probe is a real charge, because a store that is full or read-only still
     * answers a ping.
     */
    private static final Limit PROBE =
            requireNonNull(new InlineLimit(Layer.IP, Map.of("limit", "1000/s"), "probe").on("", "probe", null));

    private final Shard shard;
    private final Scheduler replyThread;
    private final Duration deadline;
    private final Consumer<Reason> failures;
    private final CircuitBreaker breaker;
    private final Batcher batcher;
    private final AtomicBoolean probing = new AtomicBoolean();
    private final AtomicReference<@Nullable StoreException> failure = new AtomicReference<>();

    ShardClient(Shard shard, Scheduler replyThread, Duration deadline, Consumer<Reason> failures) {
        this.shard = shard;
        this.replyThread = replyThread;
        this.deadline = deadline;
        this.failures = failures;
        this.batcher = new Batcher(this::call, deadline);
        // Half of the last six calls failing, or slow, opens it. One prompt probe closes it.
        this.breaker = CircuitBreaker.of(
                shard.toString(),
                CircuitBreakerConfig.custom()
                        .slidingWindowSize(6)
                        .minimumNumberOfCalls(3)
                        .failureRateThreshold(50)
                        .slowCallRateThreshold(50)
                        .slowCallDurationThreshold(deadline.dividedBy(2))
                        .permittedNumberOfCallsInHalfOpenState(1)
                        .build());
    }

    /** Connects and loads the script, which is slow in a new JVM, before any request has to. It never fails. */
    Mono<Void> warmUp() {
        return shard.run(probe())
                .timeout(FIRST_CALL_DEADLINE, Mono.error(timeout(FIRST_CALL_DEADLINE)))
                .doOnNext(results -> log.info("Counting in {}", shard))
                .doOnError(StoreException.class, error -> {
                    report(error);
                    breaker.transitionToOpenState();
                })
                .onErrorComplete()
                .then();
    }

    /** Finds out whether a failing shard is back, with or without requests. */
    void probeIfFailing() {
        if (failure.get() != null && !probing.getAndSet(true)) {
            if (breaker.getState() == State.OPEN) {
                breaker.transitionToHalfOpenState();
            }
            call(probe(), new CallDeadline(deadline))
                    .onErrorComplete()
                    .doFinally(signal -> probing.set(false))
                    .subscribe();
        }
    }

    Mono<StoreResult> run(Operation operation, Executor eventLoop) {
        StoreException latest = failure.get();
        return latest != null && !isClosed() ? Mono.error(latest) : batcher.run(operation, eventLoop);
    }

    /** Why it is failing; null if it is not. */
    @Nullable
    StoreException failure() {
        return failure.get();
    }

    boolean isClosed() {
        return breaker.getState() == State.CLOSED;
    }

    boolean isIdle() {
        return batcher.isIdle();
    }

    private Mono<List<StoreResult>> call(List<Operation> operations, CallDeadline callDeadline) {
        return shard.run(operations)
                .timeout(callDeadline.count(replyThread), Mono.error(() -> timeout(deadline)))
                // From elsewhere, starting the count and sending would each wake that thread.
                .subscribeOn(replyThread)
                .doOnNext(results -> answered(callDeadline.nanos()))
                .doOnError(StoreException.class, error -> {
                    report(error);
                    breaker.onError(0, TimeUnit.NANOSECONDS, error);
                });
    }

    private void answered(long silentNanos) {
        breaker.onSuccess(silentNanos, TimeUnit.NANOSECONDS);
        if (!isClosed()) {
            if (silentNanos > deadline.toNanos() / 2 || failure.get() == null) {
                report(new StoreException(Reason.SLOW, "answers take over " + deadline.toMillis() / 2 + " ms", false));
            }
        } else if (failure.get() != null) {
            failure.set(null);
            log.info("{} answers again; counters are shared", shard);
        }
    }

    /**
     * Notes a failure, and logs it if it is news. A store on the edge of its deadline is slow one moment and silent the
     * next, which is worth one line.
     */
    private void report(StoreException error) {
        failures.accept(error.reason());
        StoreException before = failure.getAndSet(error.with(false));
        if (before == null
                || (before.reason() != error.reason()
                        && error.reason() != Reason.TIMEOUT
                        && error.reason() != Reason.SLOW)) {
            log.warn(
                    "{} is failing ({}); limits follow their on-store-failure mode until it answers",
                    shard,
                    error.getMessage());
        }
    }

    private List<Operation> probe() {
        return List.of(new Operation.Take(List.of(new Charge(PROBE, shard.probe(), 1))));
    }

    private static StoreException timeout(Duration allowed) {
        return new StoreException(Reason.TIMEOUT, "no answer in " + allowed.toMillis() + " ms", true);
    }

    @Override
    public String toString() {
        return shard.toString();
    }
}
