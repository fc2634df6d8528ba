package dev.sluice.internal.limiter;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.BackgroundScheduler;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Asks a store that replicas share, unless a recent refusal answers; falls back if it fails, and makes up for that. */
public final class DistributedRateLimiter implements RateLimiter {

    private static final Logger log = LoggerFactory.getLogger(DistributedRateLimiter.class);

    private static final Acquisition OVERLOADED = new Acquisition.Failed("The gateway is overloaded.");
    private static final Duration BETWEEN_ROUNDS = Duration.ofSeconds(1);
    private static final Duration LONGEST_DRAIN = Duration.ofSeconds(5);
    private static final int REPAYMENTS_AT_ONCE = 256;

    private final ShardClients clients;
    private final Fallback fallback;
    private final RefusalCache refusals;
    private final UnsyncedUsage unsynced;
    private final Disposable.Composite upkeep = Disposables.composite();

    public DistributedRateLimiter(ShardClients clients, Fallback fallback, LongSupplier clock) {
        this.clients = clients;
        this.fallback = fallback;
        this.refusals = new RefusalCache(clock);
        this.unsynced = fallback.unsynced();
    }

    /** Blocks until each shard has answered a first call, or has failed to. */
    public DistributedRateLimiter start(BackgroundScheduler scheduler) {
        clients.start(scheduler);
        upkeep.add(scheduler.repeat(
                "unsynced usage", BETWEEN_ROUNDS, () -> repayAll().block()));
        return this;
    }

    @Override
    public Mono<Acquisition> acquire(List<Charge> charges, Executor eventLoop) {
        if (charges.isEmpty()) {
            return Acquisition.Granted.NOTHING;
        }
        if (clients.shareASlot(charges)) {
            return refusals.recallOr(charges, () -> ask(charges, eventLoop));
        }
        Mono<Acquisition> split = refusals.recallOr(
                charges,
                () -> Flux.fromIterable(charges.stream()
                                .collect(Collectors.groupingBy(clients::slotOf))
                                .values())
                        .flatMap(part -> ask(part, eventLoop))
                        .collectList()
                        .flatMap(parts -> SplitAcquisition.join(charges, parts)));
        // It runs to its end even if the client leaves, or what a refused request took would not be given back.
        return Mono.fromFuture(split::toFuture, true);
    }

    /** Reads the shared counter, and never the fallback's: nobody should take this replica's own count for the true one. */
    @Override
    public Mono<StoreResult> inspect(Charge charge) {
        return clients.of(charge).run(new Operation.Inspect(charge, false), Runnable::run);
    }

    @Override
    public Mono<StoreResult> reset(Charge charge) {
        Operation.Inspect clearing = new Operation.Inspect(charge, true);
        return clients.of(charge).run(clearing, Runnable::run).doOnNext(result -> {
            refusals.forget(charge.counter());
            fallback.learn(clearing.charges(), result);
        });
    }

    @Override
    public Map<String, String> status() {
        return clients.status();
    }

    /** Acquires charges of one slot. Their counters' unsynced usage goes first, so that the decision sees it. */
    private Mono<Acquisition> ask(List<Charge> charges, Executor eventLoop) {
        ShardClient client = clients.of(charges.get(0));
        if (!unsynced.isEmpty()) {
            charges.forEach(charge -> repay(charge, client).subscribe());
        }
        return client.run(new Operation.Take(charges), eventLoop)
                .map(result -> {
                    fallback.learn(charges, result);
                    return Acquisition.of(charges, result, this::adjust);
                })
                .onErrorResume(error -> error instanceof StoreException failure
                        ? Mono.just(fallback.decide(charges, failure.mayHaveRun()))
                        : error instanceof Batcher.Overloaded ? Mono.just(OVERLOADED) : Mono.error(error));
    }

    /**
     * Sends an adjustment, and forgets its counter's refusals before and after. A refusal that was on its way when the
     * refund set out is as outdated as one from before.
     */
    private Mono<StoreResult> adjust(Operation.Adjust adjustment) {
        Runnable forget = () -> refusals.forget(adjustment.charge().counter());
        return clients.of(adjustment.charge())
                .run(adjustment, Runnable::run)
                .doFirst(forget)
                .doOnTerminate(forget)
                .doOnNext(result -> fallback.learn(adjustment.charges(), result))
                .doOnError(error -> {
                    if (adjustment.refund() == 0) {
                        fallback.chargeLate(adjustment, mayHaveRun(error));
                    }
                })
                .onErrorComplete();
    }

    /** Sends a counter's unsynced usage. If that surely did not arrive, it is kept for the next time. */
    private Mono<StoreResult> repay(Charge charge, ShardClient client) {
        Operation.Adjust owed = client.failure() == null ? unsynced.take(charge) : null;
        return owed == null
                ? Mono.empty()
                : client.run(owed, Runnable::run)
                        .doOnNext(result -> fallback.learn(owed.charges(), result))
                        .doOnError(error -> !mayHaveRun(error), error -> unsynced.note(owed))
                        .onErrorComplete();
    }

    private static boolean mayHaveRun(Throwable error) {
        return error instanceof StoreException failure && failure.mayHaveRun();
    }

    private Mono<Void> repayAll() {
        return Mono.defer(() -> clients.anyIsHealthy()
                ? unsynced.charges()
                        .flatMap(charge -> repay(charge, clients.of(charge)), REPAYMENTS_AT_ONCE)
                        .then()
                : Mono.empty());
    }

    /** Writes what is still owed or queued, as far as the store takes it within a few seconds. */
    @Override
    public void close() {
        upkeep.dispose();
        repayAll()
                .thenMany(Flux.interval(Duration.ofMillis(20)).takeUntil(tick -> clients.areIdle()))
                .take(LONGEST_DRAIN)
                .blockLast();
        long lost = requireNonNull(unsynced.charges().count().block());
        if (lost > 0) {
            log.warn("Stopping before the store is back: what {} counters admitted locally is not added to it", lost);
        }
        clients.close();
    }
}
