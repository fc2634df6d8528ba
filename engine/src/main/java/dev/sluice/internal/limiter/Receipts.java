package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Marker;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.Receipt;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.SharedStore.WithReceipts;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreResult;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Gives a receipt to each call that changes billable usage, and asks about those whose reply was lost. */
final class Receipts {

    private static final Logger log = LoggerFactory.getLogger(Receipts.class);
    private static final int MAX_SLOTS = 1 << 14;
    private static final int MAX_IN_DOUBT = 10_000;

    /** A call that may or may not have run. */
    private static final class Doubt {

        private final Receipt receipt;
        private final List<Operation> operations;
        private volatile boolean isResolved;
        private CompletableFuture<?> asking = CompletableFuture.completedFuture(true);

        Doubt(Receipt receipt, List<Operation> operations) {
            this.receipt = receipt;
            this.operations = operations;
        }
    }

    private final SharedStore store;
    private final UnsyncedUsage unsynced;
    private final String replica =
            Digests.of(List.of(UUID.randomUUID().toString())).substring(0, 10);
    private final AtomicLong names = new AtomicLong();

    /** By slot, the last receipt whose call was answered, and whose name the next call can therefore take. */
    private final AtomicReferenceArray<@Nullable Receipt> free = new AtomicReferenceArray<>(MAX_SLOTS);

    private final Queue<Doubt> doubts = new ConcurrentLinkedQueue<>();
    private final AtomicInteger operationsInDoubt = new AtomicInteger();

    Receipts(SharedStore store, UnsyncedUsage unsynced) {
        this.store = store;
        this.unsynced = unsynced;
    }

    /**
     * Makes a call. Whoever gets its failure takes it that nothing ran. If it turns out that something did, that is
     * undone.
     */
    Mono<List<StoreResult>> call(WithReceipts shard, int slot, List<Operation> operations) {
        if (!changeBillableUsage(operations)) {
            return shard.run(operations);
        }
        Receipt last = free.getAndSet(slot, null);
        Receipt receipt = last != null
                ? last.next()
                : new Receipt(store.tagOf(slot) + "receipt." + replica + names.incrementAndGet(), 1);
        AtomicBoolean over = new AtomicBoolean();
        Runnable lost = () -> {
            if (!over.getAndSet(true)) {
                doubt(receipt, operations);
            }
        };
        return shard.run(operations, receipt)
                .doOnNext(results -> {
                    if (!over.getAndSet(true)) {
                        free.set(slot, receipt);
                    }
                })
                .doOnError(error -> {
                    if (error instanceof StoreException failure && !failure.mayHaveRun()) {
                        over.set(true);
                    }
                    lost.run();
                })
                .doOnCancel(lost);
    }

    /** Asks about every call in doubt, and waits so long for the answers. It never fails. */
    Mono<Void> resolve(Duration patience) {
        return Flux.fromIterable(doubts)
                .flatMap(doubt -> Mono.fromFuture(ask(doubt), true), MAX_IN_DOUBT)
                .take(patience, store.replyThread())
                .then();
    }

    /** How many operations may or may not have run. */
    int inDoubt() {
        return operationsInDoubt.get();
    }

    private void doubt(Receipt receipt, List<Operation> operations) {
        if (inDoubt() >= MAX_IN_DOUBT) {
            log.warn(
                    "Too many calls are in doubt to ask about another: {} operations may be counted twice",
                    operations.size());
            return;
        }
        operationsInDoubt.addAndGet(operations.size());
        operations.forEach(operation -> operation.charges().forEach(unsynced::hold));
        doubts.add(new Doubt(receipt, operations));
    }

    private synchronized CompletableFuture<?> ask(Doubt doubt) {
        if (doubt.asking.isDone() && !doubt.isResolved) {
            doubt.asking = store.fence(doubt.receipt)
                    .doOnNext(outcome -> undo(doubt.operations, outcome))
                    .doOnSuccess(any -> {
                        doubt.isResolved = true;
                        doubts.remove(doubt);
                        doubt.operations.forEach(
                                operation -> operation.charges().forEach(unsynced::release));
                        operationsInDoubt.addAndGet(-doubt.operations.size());
                    })
                    .onErrorComplete()
                    .toFuture();
        }
        return doubt.asking;
    }

    private void undo(List<Operation> operations, Receipt.Outcome outcome) {
        int position = 0;
        for (Operation operation : operations) {
            if (position == outcome.charges()) {
                return;
            }
            List<Charge> fitting = new ArrayList<>();
            boolean admitted = true;
            for (Charge charge : operation.charges()) {
                if (outcome.exceeded().contains(position++)) {
                    admitted &= charge.quota().shadow();
                } else {
                    fitting.add(charge);
                }
            }
            if (operation instanceof Operation.Adjust adjust) {
                unsynced.add(adjust.charge(), adjust.chargedAt(), adjust.refund());
                unsynced.add(adjust.charge(), outcome.time(), -adjust.extra());
            } else if (operation instanceof Operation.Take && admitted && !Marker.takesAnId(fitting)) {
                // An action with an id stays charged, since another replica may have answered its repeat already.
                fitting.forEach(charge -> unsynced.add(charge.upFront(), outcome.time(), -charge.cost()));
            }
        }
    }

    private static boolean changeBillableUsage(List<Operation> operations) {
        for (Operation operation : operations) {
            for (Charge charge : operation.charges()) {
                if (charge.quota().isBillable()
                        && (operation instanceof Operation.Take || operation instanceof Operation.Adjust)) {
                    return true;
                }
            }
        }
        return false;
    }
}
