package dev.sluice.decide;

import static java.util.Objects.requireNonNull;

import dev.sluice.match.Charge;
import dev.sluice.store.Operation;
import dev.sluice.store.StoreException;
import dev.sluice.store.Verdict;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Asks a store that replicas share, unless a recent refusal answers; falls back if it fails, and makes up for that. */
public final class SharedCounting implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(SharedCounting.class);

    private static final Decision OVERLOADED = new Decision.Unavailable("The gateway is overloaded.");
    private static final Duration BETWEEN_ROUNDS = Duration.ofSeconds(1);
    private static final Duration LONGEST_DRAIN = Duration.ofSeconds(5);
    private static final int REPAYMENTS_AT_ONCE = 256;

    private final Lanes lanes;
    private final Fallback fallback;
    private final RecentRefusals refusals;
    private final Arrears arrears;
    private final Disposable upkeep;

    public SharedCounting(Lanes lanes, Fallback fallback, LongSupplier clock) {
        this.lanes = lanes;
        this.fallback = fallback;
        this.refusals = new RecentRefusals(clock);
        this.arrears = fallback.arrears();
        this.upkeep = Mono.delay(BETWEEN_ROUNDS).then(repayAll()).repeat().subscribe();
    }

    public Mono<Decision> decide(List<Charge> charges, Executor home) {
        if (lanes.shareASlot(charges)) {
            return refusals.recallOr(charges, () -> ask(charges, home));
        }
        Mono<Decision> split = refusals.recallOr(
                charges,
                () -> Flux.fromIterable(charges.stream()
                                .collect(Collectors.groupingBy(lanes::slotOf))
                                .values())
                        .flatMap(part -> ask(part, home))
                        .collectList()
                        .flatMap(parts -> SplitDecision.join(charges, parts)));
        // It runs to its end even if the client leaves, or what a refused request took would not be given back.
        return Mono.fromFuture(split::toFuture, true);
    }

    /** Fails if the store does: nobody should take this replica's own count for the true one. */
    public Mono<Verdict> inspect(Operation.Inspect inspection) {
        return lanes.of(inspection.charge()).run(inspection, Runnable::run).doOnNext(verdict -> {
            if (inspection.clear()) {
                refusals.forget(inspection.charge().counter());
                fallback.learn(inspection.charges(), verdict);
            }
        });
    }

    public Map<String, String> status() {
        return lanes.status();
    }

    /** Takes charges of one slot. What their counters are owed goes first, so that the decision sees it. */
    private Mono<Decision> ask(List<Charge> charges, Executor home) {
        Lane lane = lanes.of(charges.get(0));
        if (!arrears.isEmpty()) {
            charges.forEach(charge -> repay(charge, lane).subscribe());
        }
        return lane.run(new Operation.Take(charges), home)
                .map(verdict -> {
                    fallback.learn(charges, verdict);
                    return Decision.of(charges, verdict, this::adjust);
                })
                .onErrorResume(error -> error instanceof StoreException failure
                        ? Mono.just(fallback.decide(charges, failure.mayHaveRun()))
                        : error instanceof SharedCalls.Overloaded ? Mono.just(OVERLOADED) : Mono.error(error));
    }

    /** A refusal that was on its way when the refund set out is as outdated as one from before. */
    private Mono<Verdict> adjust(Operation.Adjust adjustment) {
        Runnable forget = () -> refusals.forget(adjustment.charge().counter());
        return lanes.of(adjustment.charge())
                .run(adjustment, Runnable::run)
                .doFirst(forget)
                .doOnTerminate(forget)
                .doOnNext(verdict -> fallback.learn(adjustment.charges(), verdict))
                .doOnError(error -> {
                    if (adjustment.refund() == 0) {
                        fallback.chargeLate(adjustment, mayHaveRun(error));
                    }
                })
                .onErrorComplete();
    }

    /** If it surely did not arrive, it is owed again. */
    private Mono<Verdict> repay(Charge charge, Lane lane) {
        Operation.Adjust owed = lane.failure() == null ? arrears.take(charge) : null;
        return owed == null
                ? Mono.empty()
                : lane.run(owed, Runnable::run)
                        .doOnNext(verdict -> fallback.learn(owed.charges(), verdict))
                        .doOnError(error -> !mayHaveRun(error), error -> arrears.note(owed))
                        .onErrorComplete();
    }

    private static boolean mayHaveRun(Throwable error) {
        return error instanceof StoreException failure && failure.mayHaveRun();
    }

    private Mono<Void> repayAll() {
        return Mono.defer(() -> lanes.anyIsHealthy()
                ? arrears.charges()
                        .flatMap(charge -> repay(charge, lanes.of(charge)), REPAYMENTS_AT_ONCE)
                        .then()
                : Mono.empty());
    }

    /** Writes what is still owed or queued, as far as the store takes it within a few seconds. */
    @Override
    public void close() {
        upkeep.dispose();
        repayAll()
                .thenMany(Flux.interval(Duration.ofMillis(20)).takeUntil(tick -> lanes.areIdle()))
                .take(LONGEST_DRAIN)
                .blockLast();
        long lost = requireNonNull(arrears.charges().count().block());
        if (lost > 0) {
            log.warn("Stopping before the store is back: what {} counters admitted locally is not added to it", lost);
        }
        lanes.close();
    }
}
