package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.SharedStore.Shard;
import dev.sluice.internal.store.SharedStore.WithReceipts;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.internal.time.TimeSource;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.circuitbreaker.CircuitBreaker.State;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Flux;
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
    private static final Limit PROBE = Limit.internal("probe", Quota.bucket(1000, Duration.ofSeconds(1), 1000));

    /** What the clients of all shards have in common. */
    record Shared(
            Scheduler replyThread,
            Duration deadline,
            Receipts receipts,
            LossRecovery recovery,
            TimeSource clock,
            Consumer<Reason> failures) {}

    private final Shard shard;
    private final Shared shared;
    private final Duration deadline;
    private final CircuitBreaker breaker;
    private final Batcher batcher;
    private final AtomicBoolean probing = new AtomicBoolean();
    private final AtomicReference<@Nullable StoreException> failure = new AtomicReference<>();

    ShardClient(Shard shard, Shared shared) {
        this.shard = shard;
        this.shared = shared;
        this.deadline = shared.deadline();
        this.batcher = new Batcher((batch, callDeadline) -> guarded(send(batch), callDeadline), deadline);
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
        return probe().timeout(
                        FIRST_CALL_DEADLINE,
                        Mono.error(StoreException.timeout(FIRST_CALL_DEADLINE)),
                        shared.replyThread())
                .doOnNext(results -> log.info("Counting in {}", shard))
                .onErrorComplete(ShardClient::isMoving)
                .doOnError(StoreException.class, error -> {
                    report(error);
                    breaker.transitionToOpenState();
                })
                .onErrorComplete()
                .then();
    }

    /**
     * Finds out whether a failing shard is back, with or without requests. Calls in doubt and lost data are asked about
     * first, so that the usage of the outage can go ahead of the first request.
     */
    void probeIfFailing() {
        if (failure.get() != null && !probing.getAndSet(true)) {
            if (breaker.getState() == State.OPEN) {
                breaker.transitionToHalfOpenState();
            }
            shared.receipts()
                    .resolve(deadline)
                    .and(shared.recovery().check(deadline))
                    .then(Mono.defer(() -> guarded(probe().then(), new CallDeadline(deadline))))
                    .onErrorComplete()
                    .doFinally(signal -> probing.set(false))
                    .subscribe();
        }
    }

    /** Reads the store's clock, which without requests nothing else would. */
    void readClock() {
        probe().take(FIRST_CALL_DEADLINE, shared.replyThread())
                .onErrorComplete()
                .subscribe();
    }

    Mono<StoreResult> run(Operation operation, int slot, RequestLoop loop) {
        StoreException latest = failure.get();
        return latest != null && !isClosed() ? Mono.error(latest) : batcher.run(operation, slot, loop);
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

    /** Sends a batch. Unless the shard takes all slots in one call, it is a call for each, all sent at once. */
    private Mono<Void> send(List<QueuedOperation> batch) {
        Map<Integer, List<QueuedOperation>> bySlot = new HashMap<>();
        batch.forEach(queued ->
                bySlot.computeIfAbsent(queued.slot, slot -> new ArrayList<>()).add(queued));
        WithReceipts crossSlot = bySlot.size() > 1 ? shard.crossSlot() : null;
        if (crossSlot != null) {
            // If a slot is moving, nothing has run. The batch is then first in the next call, which goes by slot.
            return call(crossSlot, batch).onErrorComplete(ShardClient::isMoving);
        }
        return Flux.fromIterable(bySlot.values())
                .flatMap(this::callOneSlot, bySlot.size())
                .reduce((first, another) -> first)
                .flatMap(Mono::error);
    }

    /** Gives the call's failure if that is the shard's. A slot that is moving fails alone. */
    private Mono<Throwable> callOneSlot(List<QueuedOperation> own) {
        return call(shard, own).cast(Throwable.class).onErrorResume(error -> {
            own.forEach(queued -> queued.fail(error));
            return isMoving(error) ? Mono.empty() : Mono.just(error);
        });
    }

    private Mono<Void> call(WithReceipts to, List<QueuedOperation> own) {
        List<Operation> operations = new ArrayList<>(own.size());
        own.forEach(queued -> operations.add(queued.operation));
        return shared.receipts().call(to, own.get(0).slot, operations).handle((results, none) -> {
            shared.clock().follow(results.get(0).time());
            for (int i = 0; i < results.size(); i++) {
                shared.recovery().answered(operations.get(i), results.get(i));
                own.get(i).succeed(results.get(i));
            }
        });
    }

    /** Puts a call under the deadline and the breaker. */
    private Mono<Void> guarded(Mono<Void> call, CallDeadline callDeadline) {
        return call.timeout(
                        callDeadline.count(shared.replyThread()), Mono.error(() -> StoreException.timeout(deadline)))
                // From elsewhere, starting the count and sending would each wake that thread.
                .subscribeOn(shared.replyThread())
                .doOnSuccess(done -> answered(callDeadline.nanos()))
                .doOnError(StoreException.class, error -> {
                    report(error);
                    breaker.onError(0, TimeUnit.NANOSECONDS, error);
                });
    }

    private void answered(long silentNanos) {
        boolean isSlow = silentNanos > deadline.toNanos() / 2;
        boolean wasClosed = isClosed();
        breaker.onSuccess(silentNanos, TimeUnit.NANOSECONDS);
        if (wasClosed && !isSlow && !isClosed()) {
            // A prompt answer has only completed a window of older calls, which may be hours old.
            breaker.transitionToClosedState();
        }
        if (!isClosed()) {
            if (isSlow) {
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
        shared.failures().accept(error.reason());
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

    private Mono<List<StoreResult>> probe() {
        List<Charge> charges = shard.probe().stream()
                .map(counter -> new Charge(PROBE, counter, 1))
                .toList();
        return shard.run(List.of(new Operation.Take(charges)))
                .subscribeOn(shared.replyThread())
                .doOnNext(results -> shared.clock().follow(results.get(0).time()));
    }

    static boolean isMoving(Throwable error) {
        return StoreException.is(Reason.MOVING, error);
    }

    @Override
    public String toString() {
        return shard.toString();
    }
}
