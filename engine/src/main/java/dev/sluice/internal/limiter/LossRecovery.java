package dev.sluice.internal.limiter;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.algorithm.Ledger;
import dev.sluice.internal.algorithm.Totals;
import dev.sluice.internal.buffer.CacheBudget;
import dev.sluice.internal.ledger.DataLoss;
import dev.sluice.internal.ledger.Statement;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.TimeSource;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Notices that the store has lost data, puts back the totals that this replica last read, and keeps the loss on record.
 *
 * <p>A {@link ShardMark} tells of a whole shard, and a counter's own ledger tells if it has been begun anew. A counter's unsynced usage waits
 * until its total is back, since a store that has gone back to an older copy can only be raised to that total.
 */
final class LossRecovery implements Losses {

    private static final Duration CHECK_TIMEOUT = Duration.ofSeconds(1);
    private static final int AT_ONCE = 64;

    /** Totals to put back. {@code isSuspected} is true if only their counter has told of a loss. */
    private record Pending(LastTotals.AtRisk totals, long verifiedAt, boolean isSuspected) {
        LastTotals.Seen seen() {
            return totals.seen();
        }
    }

    private final SharedStore store;
    private final RateLimiter limiter;
    private final UnsyncedUsage unsynced;
    private final TimeSource clock;
    private final LastTotals totals = new LastTotals();
    private final List<ShardMark> marks = new CopyOnWriteArrayList<>();
    private final Queue<Pending> pending = new ConcurrentLinkedQueue<>();
    /** A slot of each shard that has lost data, and when the shard was last whole. */
    private final Queue<Map.Entry<Integer, Long>> lostShards = new ConcurrentLinkedQueue<>();

    private final AtomicInteger outstanding = new AtomicInteger();
    private final AtomicBoolean isPuttingBack = new AtomicBoolean();
    private final LossRecord record;
    private volatile boolean isWatching;

    LossRecovery(
            SharedStore store, RateLimiter limiter, UnsyncedUsage unsynced, TimeSource clock, MeterRegistry meters) {
        this.store = store;
        this.limiter = limiter;
        this.unsynced = unsynced;
        this.clock = clock;
        this.record = new LossRecord(store.maps(), clock, meters);
    }

    void join(CacheBudget budget) {
        totals.join(budget);
    }

    @Override
    public void watch() {
        isWatching = true;
    }

    @Override
    public void whenFound(Runnable listener) {
        record.whenFound(listener);
    }

    /** Hears the store's answers in their order. Reading alone is left out, or an export would push out the counters that are in use. */
    void answered(Operation operation, StoreResult result) {
        if ((operation instanceof Operation.Inspect inspect && !inspect.clear())
                || (operation instanceof Operation.Amend amend && amend.added() == 0 && amend.addedBefore() == 0)) {
            return;
        }
        for (int i = 0; i < result.readings().size(); i++) {
            Totals read = result.readings().get(i).totals();
            if (read != null) {
                isWatching = true;
                long verifiedAt = verifiedAt();
                LastTotals.Seen lost = totals.note(
                        new LastTotals.Seen(operation.charges().get(i), read, result.time()),
                        addedBy(operation, i, result),
                        verifiedAt);
                if (lost != null) {
                    queue(new Pending(new LastTotals.AtRisk(lost), verifiedAt, true));
                }
            }
        }
    }

    /** What an operation has surely added to the present month of one of its counters. */
    private static long addedBy(Operation operation, int index, StoreResult result) {
        Charge charge = operation.charges().get(index);
        if (operation instanceof Operation.Adjust adjust) {
            boolean isOfThisMonth = adjust.refund() < 0
                    && charge.quota().period().windowAt(adjust.chargedAt())
                            == requireNonNull(result.readings().get(0).totals()).month();
            return adjust.extra() - (isOfThisMonth ? adjust.refund() : 0);
        }
        boolean isTaken = operation instanceof Operation.Take && !charge.isReserve();
        for (Reading reading : result.readings()) {
            isTaken &= !reading.isExceeded();
        }
        return isTaken ? charge.cost() : 0;
    }

    /** The last time at which every shard was known to be whole. */
    private long verifiedAt() {
        long earliest = Long.MAX_VALUE;
        for (ShardMark mark : marks) {
            earliest = Math.min(earliest, mark.verifiedAt);
        }
        return marks.isEmpty() ? 0 : earliest;
    }

    /** Checks each shard's mark, and waits so long for the answers. It never fails. */
    Mono<Void> check(Duration patience) {
        return !isWatching
                ? Mono.empty()
                : Flux.fromIterable(marks())
                        .flatMap(ShardMark::check)
                        .take(patience, store.replyThread())
                        .then();
    }

    private synchronized List<ShardMark> marks() {
        for (SharedStore.Shard shard : store.shards()) {
            int slot = store.slotOf(shard.probe().get(0));
            if (marks.stream()
                    .noneMatch(mark ->
                            mark.slot == slot || store.shardOf(mark.slot).equals(shard))) {
                marks.add(new ShardMark(store, slot, clock, this::lost));
            }
        }
        return marks;
    }

    /** This runs on the store's thread, so going through the totals is left to {@link #recover}. */
    private void lost(ShardMark mark, long verifiedAt) {
        unsynced.holdAll();
        outstanding.incrementAndGet();
        lostShards.add(Map.entry(mark.slot, verifiedAt));
        record.found(verifiedAt);
    }

    private void queueTheTotalsOfLostShards() {
        Stream.generate(lostShards::poll).takeWhile(Objects::nonNull).forEach(lost -> {
            SharedStore.Shard shard = store.shardOf(lost.getKey());
            totals.atRisk(counter -> store.shardOf(store.slotOf(counter)).equals(shard), lost.getValue())
                    .forEach(seen -> queue(new Pending(seen, lost.getValue(), false)));
            outstanding.decrementAndGet();
            unsynced.releaseAll();
        });
    }

    private void queue(Pending totals) {
        if (totals.seen().saved().findAny().isPresent()) {
            unsynced.hold(totals.seen().charge());
            outstanding.incrementAndGet();
            pending.add(totals);
        }
    }

    /** Records a loss, and puts back what is pending. It never fails, and what the store does not take is kept for the next time. */
    Mono<Void> recover() {
        return Mono.defer(() -> {
            if (!isWatching || isPuttingBack.getAndSet(true)) {
                return Mono.empty();
            }
            queueTheTotalsOfLostShards();
            return Mono.whenDelayError(
                            record.read(),
                            Flux.fromStream(Stream.generate(pending::poll).limit(pending.size()))
                                    .flatMap(this::putBack, AT_ONCE))
                    .onErrorComplete()
                    .doFinally(signal -> isPuttingBack.set(false));
        });
    }

    private Mono<Void> putBack(Pending lost) {
        LastTotals.Seen seen = lost.seen();
        Function<Statement, Operation.@Nullable Amend> change = statement -> seen.saved()
                // A count that began after the loss is whole, so only a refund can have lowered its total.
                .filter(saved -> saved.isFromBefore(statement.ledger().since()) || saved.since() < lost.verifiedAt())
                .map(saved -> statement.restoring(
                        saved,
                        saved.month() == seen.totals().month() ? lost.totals().fellTo() : Long.MAX_VALUE))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
        return limiter.statement(seen.charge())
                .flatMap(statement -> lost.isSuspected() ? ifLost(seen, statement) : Mono.just(statement))
                .doOnNext(statement -> {
                    if (lost.isSuspected()
                            && seen.saved()
                                    .anyMatch(saved ->
                                            saved.billed() > statement.totals().restoredIn(saved.month()))
                            && change.apply(statement) != null) {
                        record.found(Math.max(
                                seen.time(),
                                Math.min(lost.verifiedAt(), statement.ledger().since())));
                    }
                })
                .flatMap(statement -> limiter.amend(statement, change))
                .doOnSuccess(done -> {
                    unsynced.release(seen.charge());
                    outstanding.decrementAndGet();
                })
                .doOnError(error -> pending.add(lost))
                .onErrorComplete()
                .then();
    }

    /**
     * Gives the statement if its count, which has ended, may have been lost. A count that another replica has ended as a precaution lacks nothing,
     * unless its shard has lost data. The result fails while that is not known.
     */
    private Mono<Statement> ifLost(LastTotals.Seen seen, Statement statement) {
        Ledger.Note note = statement.ledger().noteOf(seen.totals().month());
        SharedStore.Shard shard = store.shardOf(store.slotOf(seen.charge().counter()));
        ShardMark mark = marks.stream()
                .filter(one -> store.shardOf(one.slot).equals(shard))
                .findAny()
                .orElse(null);
        if (note.source() != seen.totals().since() || note.asOf() > 0 || mark == null || mark.lostAt > seen.time()) {
            return Mono.just(statement);
        }
        return mark.verifiedAt > statement.ledger().since()
                ? Mono.empty()
                : Mono.error(StoreException.timeout(CHECK_TIMEOUT));
    }

    boolean isDone() {
        return outstanding.get() == 0 && record.isWritten();
    }

    @Override
    public Mono<DataLoss> open() {
        return Mono.defer(() -> check(CHECK_TIMEOUT)).then(record.read());
    }

    @Override
    public Mono<Void> acknowledge() {
        return record.acknowledge();
    }
}
