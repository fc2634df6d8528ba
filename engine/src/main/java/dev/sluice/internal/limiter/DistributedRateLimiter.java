package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Marker;
import dev.sluice.internal.buffer.CacheBudget;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.internal.time.TimeSource;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Asks a store that replicas share, unless a recent refusal answers; falls back if it fails, and makes up for that. */
public final class DistributedRateLimiter implements RateLimiter {

    private static final Logger log = LoggerFactory.getLogger(DistributedRateLimiter.class);

    private static final Acquisition OVERLOADED = new Acquisition.Failed("The gateway is overloaded.");
    private static final Duration ROUND_INTERVAL = Duration.ofSeconds(1);
    private static final Duration DRAIN_TIMEOUT = Duration.ofSeconds(5);

    /** How many counters are repaid at once, and with how many adjustments each. That leaves the queue room for requests. */
    private static final int COUNTERS_AT_ONCE = 128;

    private static final int PAYMENTS_AT_ONCE = 32;

    private final ShardClients clients;
    private final Fallback fallback;
    private final RefusalCache refusals;
    private final UnsyncedUsage unsynced;
    private final Receipts receipts;
    private final LossRecovery recovery;

    /** The payments that are no longer unsynced usage, and not yet in the store. */
    private final Set<Operation.Adjust> paying =
            Collections.synchronizedSet(Collections.newSetFromMap(new IdentityHashMap<>()));

    /** Takes how long the store may stay silent. */
    public DistributedRateLimiter(
            SharedStore store, Duration deadline, Fallback fallback, TimeSource clock, MeterRegistry meters) {
        this.fallback = fallback;
        this.refusals = new RefusalCache(clock::micros);
        this.unsynced = fallback.unsynced();
        this.receipts = new Receipts(store, unsynced);
        this.recovery = new LossRecovery(store, this, unsynced, clock, meters);
        this.clients = new ShardClients(store, deadline, receipts, recovery, clock, meters);
    }

    public DistributedRateLimiter join(CacheBudget budget) {
        fallback.join(budget);
        recovery.join(budget);
        return this;
    }

    /** Blocks until each shard has answered a first call, or has failed to. */
    public DistributedRateLimiter start(BackgroundScheduler scheduler) {
        clients.start(scheduler);
        scheduler.repeat("unsynced usage", ROUND_INTERVAL, () -> {
            unsynced.logDropped();
            repayAll().block();
        });
        scheduler.repeat("lost data", ROUND_INTERVAL, () -> {
            whileHealthy(() -> recovery.check(ROUND_INTERVAL)).block();
            whileHealthy(recovery::recover).block();
        });
        return this;
    }

    @Override
    public Mono<Acquisition> acquire(List<Charge> charges, RequestLoop loop) {
        if (charges.isEmpty()) {
            return Acquisition.Granted.NOTHING;
        }
        if (Marker.takesAnId(charges)) {
            return askForTheIdLast(charges, loop);
        }
        if (clients.shareASlot(charges)) {
            return refusals.recallOr(charges, () -> ask(charges, loop));
        }
        return refusals.recallOr(
                charges,
                () -> Flux.fromIterable(clients.bySlot(charges))
                        .flatMap(part -> ask(part, loop))
                        .collectList()
                        .flatMap(parts -> SplitAcquisition.join(charges, parts)));
    }

    /**
     * Takes an id only once the charges in other slots are granted, since a repeat would take the id for proof of that. No
     * earlier refusal answers, because another replica may have admitted the id since. If the id's call fails, it may have run, so the others stay.
     */
    private Mono<Acquisition> askForTheIdLast(List<Charge> charges, RequestLoop loop) {
        if (clients.shareASlot(charges)) {
            return ask(charges, loop);
        }
        if (!charges.stream().allMatch(clients::isHealthy)) {
            return Mono.just(fallback.decide(charges));
        }
        Collection<List<Charge>> parts = clients.bySlot(charges);
        List<Charge> last = parts.stream().filter(Marker::takesAnId).findAny().orElseThrow();
        return Flux.fromIterable(parts)
                .filter(part -> !Marker.takesAnId(part))
                .flatMap(part -> ask(part, loop))
                .collectList()
                .flatMap(first -> ask(
                                first.stream().allMatch(Acquisition.Granted.class::isInstance)
                                        ? last
                                        : last.stream().map(Charge::check).toList(),
                                loop)
                        .flatMap(answer -> answer instanceof Acquisition.Failed
                                ? Mono.just(answer)
                                : SplitAcquisition.join(
                                        charges,
                                        Stream.concat(first.stream(), Stream.of(answer))
                                                .toList())));
    }

    @Override
    public Adjuster adjuster(RequestLoop loop) {
        return adjustment -> adjust(adjustment, loop, () -> fallback.adjustLater(adjustment));
    }

    /** Reads the shared counter, and never the fallback's: nobody should take this replica's own count for the true one. */
    @Override
    public Mono<StoreResult> inspect(Charge charge) {
        return runInTheBackground(new Operation.Inspect(charge, false));
    }

    @Override
    public Mono<StoreResult> reset(Charge charge) {
        Operation.Inspect clearing = new Operation.Inspect(charge, true);
        return clients.run(clearing, RequestLoop.NONE).doOnNext(result -> {
            refusals.forget(charge.counter());
            fallback.forget(clearing, result);
        });
    }

    @Override
    public Mono<StoreResult> amend(Operation.Amend amendment) {
        return runInTheBackground(amendment).doOnNext(result -> {
            if (amendment.added() != 0) {
                refusals.forget(amendment.charge().counter());
                fallback.learn(amendment.charges(), result);
            }
        });
    }

    @Override
    public boolean owes(Charge charge) {
        return unsynced.concerns(charge);
    }

    @Override
    public Losses losses() {
        return recovery;
    }

    @Override
    public Map<String, String> status() {
        return clients.status();
    }

    /** To work that no request waits for, a full queue is a store that is too slow. */
    private Mono<StoreResult> runInTheBackground(Operation operation) {
        return clients.run(operation, RequestLoop.NONE)
                .onErrorMap(
                        Batcher.Overloaded.class,
                        full -> new StoreException(StoreException.Reason.SLOW, "the gateway is overloaded", false));
    }

    /** Acquires charges of one slot. Their counters' unsynced usage goes first, so that the decision sees it. */
    private Mono<Acquisition> ask(List<Charge> charges, RequestLoop loop) {

        if (!unsynced.isEmpty()) {
            charges.forEach(charge -> repay(charge).subscribe());
            // Usage cannot go first while a call on its counter is in doubt.
            if (charges.stream().anyMatch(fallback::isSpentByUnsyncedUsage)) {
                return Mono.just(fallback.decide(charges));
            }
        }
        return clients.run(new Operation.Take(charges), loop)
                .map(result -> {
                    fallback.learn(charges, result);
                    return Acquisition.of(charges, result, adjuster(loop));
                })
                .onErrorResume(error -> error instanceof StoreException
                        ? Mono.just(fallback.decide(charges))
                        : error instanceof Batcher.Overloaded ? Mono.just(OVERLOADED) : Mono.error(error));
    }

    /**
     * Sends an adjustment, and forgets its counter's refusals before and after. A refusal that was on its way when the
     * refund set out is as outdated as one from before.
     */
    private Mono<StoreResult> adjust(Operation.Adjust adjustment, RequestLoop loop, Runnable ifItFails) {
        Runnable forget = () -> refusals.forget(adjustment.charge().counter());
        return clients.run(adjustment, loop)
                .doFirst(forget)
                .doOnTerminate(forget)
                .doOnNext(result -> fallback.learn(adjustment.charges(), result))
                .doOnError(error -> ifItFails.run())
                .onErrorComplete();
    }

    /** Sends a counter's unsynced usage at once, and keeps what fails for the next time. Nothing cancels it. */
    private Mono<Void> repay(Charge charge) {
        List<Operation.Adjust> payments = clients.isHealthy(charge) ? unsynced.pay(charge) : List.of();
        paying.addAll(payments);
        return payments.isEmpty()
                ? Mono.empty()
                : Mono.fromFuture(
                        Flux.fromIterable(payments)
                                .flatMap(
                                        payment -> adjust(payment, RequestLoop.NONE, () -> keep(payment))
                                                .doOnNext(paid -> paying.remove(payment)),
                                        PAYMENTS_AT_ONCE)
                                .doOnTerminate(() -> unsynced.release(charge))
                                .then()
                                .toFuture(),
                        true);
    }

    private void keep(Operation.Adjust payment) {
        if (paying.remove(payment)) {
            unsynced.add(payment, payment.chargedAt());
        }
    }

    boolean owesNothing() {
        return unsynced.isEmpty() && receipts.inDoubt() == 0 && recovery.isDone();
    }

    /** One round of the periodic work, without blocking, for a simulation that has no threads. */
    Mono<Void> upkeep() {
        clients.update();
        return repayAll().and(whileHealthy(() -> recovery.check(ROUND_INTERVAL).then(recovery.recover())));
    }

    private Mono<Void> whileHealthy(Supplier<Mono<Void>> work) {
        return Mono.defer(() -> clients.anyIsHealthy() ? work.get() : Mono.empty());
    }

    private Mono<Void> repayAll() {
        return whileHealthy(() -> receipts.resolve(ROUND_INTERVAL)
                .thenMany(unsynced.charges().flatMap(this::repay, COUNTERS_AT_ONCE))
                .then());
    }

    /** Writes what is still owed or queued, as far as the store takes it within a few seconds, and logs the rest. */
    @Override
    public void close() {
        Flux.interval(Duration.ofMillis(20))
                .onBackpressureDrop()
                .concatMap(tick ->
                        (recovery.isDone() ? repayAll() : recovery.recover().then(repayAll())).thenReturn(tick))
                .takeUntil(tick -> clients.areIdle() && (!clients.anyIsHealthy() || owesNothing()))
                .take(DRAIN_TIMEOUT)
                .blockLast();
        List.copyOf(paying).forEach(this::keep);
        unsynced.logOwed();
        if (receipts.inDoubt() > 0) {
            log.warn(
                    "The store has not said whether it ran {} operations, so it may have counted some of that",
                    receipts.inDoubt());
        }
        clients.close();
    }
}
