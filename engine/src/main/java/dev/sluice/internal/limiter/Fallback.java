package dev.sluice.internal.limiter;

import com.github.benmanes.caffeine.cache.Cache;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.buffer.CacheBudget;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.TimeSource;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.List;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;

/** Decides without the shared store, each limit by its failure mode. */
public final class Fallback {

    private static final Reading NOT_READ = new Reading(0, 0, 0, 0, 0);

    private final TimeSource clock;
    private final List<Cache<Counter, CounterState>> caches;
    private final MemoryStore local;

    /** What this replica alone has admitted under limits whose usage the store is never told of. */
    private final MemoryStore unshared;

    private final LastReadings lastReadings;
    private final UnsyncedUsage unsynced;
    private final FailureMode defaultMode;
    private final int replicas;
    private final MeterRegistry meters;

    /** Each local limit is divided by {@code replicas}. */
    public Fallback(long maxCounters, TimeSource clock, FailureMode defaultMode, int replicas, MeterRegistry meters) {
        this.clock = clock;
        this.caches = List.of(
                MemoryStore.bounded(maxCounters, clock::micros), MemoryStore.bounded(maxCounters, clock::micros));
        this.local = new MemoryStore(caches.get(0).asMap(), clock::micros);
        this.unshared = new MemoryStore(caches.get(1).asMap(), clock::micros);
        this.lastReadings = new LastReadings(maxCounters, clock::micros);
        this.unsynced = new UnsyncedUsage(clock);
        this.defaultMode = defaultMode;
        this.replicas = replicas;
        this.meters = meters;
        Stream.of(FailureMode.values()).forEach(mode -> count(mode, 0));
    }

    void join(CacheBudget budget) {
        caches.forEach(cache -> budget.add(cache, MemoryStore.BYTES_OF_A_COUNTER));
        lastReadings.join(budget);
        budget.makeRoomFor(unsynced::size);
    }

    UnsyncedUsage unsynced() {
        return unsynced;
    }

    /** Keeps what the shared store has said, so that an outage gives nobody a fresh quota. */
    void learn(List<Charge> charges, StoreResult result) {
        for (int i = 0; i < charges.size(); i++) {
            Charge charge = charges.get(i);
            // A slot that is freed during an outage would stay taken here.
            if (!charge.quota().isInFlight() && modeOf(charge) == FailureMode.LOCAL) {
                lastReadings.note(charge, result.readings().get(i));
            }
        }
    }

    /** Keeps the result of a reset. */
    void forget(Operation.Inspect clearing, StoreResult result) {
        unshared.runNow(new Operation.Inspect(shareOf(clearing.charge()), true));
        learn(clearing.charges(), result);
    }

    /** Decides locally. What it admits is noted as unsynced usage. */
    Acquisition decide(List<Charge> charges) {
        if (charges.stream().anyMatch(charge -> modeOf(charge) == FailureMode.CLOSED || hasUnknownCredit(charge))) {
            count(FailureMode.CLOSED, 1);
            return new Acquisition.Failed("The rate limit cannot be checked right now.");
        }
        List<Charge> counted = charges.stream()
                .filter(charge -> modeOf(charge) == FailureMode.LOCAL)
                .toList();
        count(counted.isEmpty() ? FailureMode.OPEN : FailureMode.LOCAL, 1);
        counted.forEach(this::carryOn);
        StoreResult result = local.runNow(
                new Operation.Take(counted.stream().map(this::shareOf).toList()));
        long storeTime = clock.nowMicros();
        List<LimitStatus> statuses = LimitStatus.of(counted, result.readings(), storeTime);
        if (LimitStatus.anyRefuses(statuses)) {
            return new Acquisition.Denied(statuses);
        }
        List<LimitStatus> unchecked = charges.stream()
                .filter(this::isCountedAlthoughOpen)
                .map(charge -> new LimitStatus(charge, NOT_READ, storeTime))
                .toList();
        Acquisition.Granted granted = new Acquisition.Granted(
                statuses,
                unchecked,
                adjustment -> Mono.fromSupplier(() -> adjust(adjustment, storeTime, result.time() - storeTime)));
        for (LimitStatus status : granted.taken()) {
            Charge taken = status.charge().upFront();
            unsynced.add(taken, Debt.timeFor(storeTime), taken.cost());
            noteUnshared(new Operation.Adjust(taken, 0, 0, taken.cost()));
        }
        return granted;
    }

    /** Credit that is used up stays so. A fresh local counter would grant all of it again. */
    private boolean hasUnknownCredit(Charge charge) {
        return charge.quota().isLifetime()
                && charge.quota().canRefuse()
                && modeOf(charge) == FailureMode.LOCAL
                && !lastReadings.has(charge);
    }

    /** Corrects a charge that was granted here. Its times are the store's, and the local counters' clock is so far ahead of that. */
    private StoreResult adjust(Operation.Adjust adjustment, long grantedAt, long ahead) {
        // A charge was noted at the start of its second. A reserve's usage has a time of its own.
        long sinceNoted = adjustment.charge().isReserve() ? 0 : grantedAt - Debt.timeFor(grantedAt);
        unsynced.add(adjustment, adjustment.chargedAt() - sinceNoted);
        Operation.Adjust here = new Operation.Adjust(
                adjustment.charge(), adjustment.chargedAt() + ahead, adjustment.refund(), adjustment.extra());
        noteUnshared(here);
        StoreResult result = local.runNow(shareOf(here));
        return new StoreResult(result.time() - ahead, result.readings());
    }

    /** Whether usage that the shared store has yet to be told of leaves no room for a charge. */
    boolean isSpentByUnsyncedUsage(Charge charge) {
        if (!charge.quota().canRefuse()
                || modeOf(charge) != FailureMode.LOCAL
                || unsynced.currentAmountOf(charge) <= 0) {
            return false;
        }
        carryOn(charge);
        return local.runNow(new Operation.Inspect(shareOf(charge), false))
                .readings()
                .get(0)
                .isExceeded();
    }

    /** Keeps an adjustment that the shared store could not be told of. It also counts here, unless it frees an in-flight slot that the store gave. */
    void adjustLater(Operation.Adjust adjustment) {
        if (!adjustment.charge().quota().isInFlight()) {
            carryOn(adjustment.charge());
            local.runNow(shareOf(adjustment));
            noteUnshared(adjustment);
        }
        unsynced.add(adjustment, adjustment.chargedAt());
    }

    /**
     * Whether a limit that fails open is told of the charge later. Only a fixed window is told of more than its capacity,
     * or a burst during an outage could lock its client out for many periods.
     */
    private boolean isCountedAlthoughOpen(Charge charge) {
        Quota quota = charge.quota();
        return modeOf(charge) == FailureMode.OPEN
                && quota.isBillable()
                && (quota.algorithm() == Algorithm.FIXED_WINDOW || unsynced.amountOf(charge) < quota.capacity());
    }

    private void noteUnshared(Operation.Adjust adjustment) {
        Quota quota = adjustment.charge().quota();
        if (!quota.isBillable() && !quota.isInFlight()) {
            unshared.runNow(shareOf(adjustment));
        }
    }

    /** What this replica has admitted and the store's readings do not have. */
    private long unknownToTheStore(Charge charge) {
        return charge.quota().isBillable()
                ? Math.max(0, unsynced.currentAmountOf(charge))
                : unshared.runNow(new Operation.Inspect(shareOf(charge), false)).used();
    }

    private Operation.Adjust shareOf(Operation.Adjust adjustment) {
        return new Operation.Adjust(
                shareOf(adjustment.charge()), adjustment.chargedAt(), adjustment.refund(), adjustment.extra());
    }

    /**
     * Starts the local counter from the store's last reading. Usage that the reading lacks is added,
     * or a store that comes and goes would refill the counter each time.
     */
    private synchronized void carryOn(Charge charge) {
        LastReadings.Known known =
                lastReadings.take(charge, caches.get(0).asMap().containsKey(charge.counter()));
        if (known != null) {
            Reading reading = known.reading();
            Charge share = shareOf(charge);
            local.replace(
                    share,
                    CounterState.resembling(
                            share.quota(),
                            known.time(),
                            shareOf(reading.balance()),
                            reading.resetMicros(),
                            reading.waitMicros()),
                    unknownToTheStore(charge));
            unsynced.open(
                    charge,
                    CounterState.resembling(charge.quota(), known.time(), reading.balance(), reading.resetMicros(), 0));
        }
    }

    private FailureMode modeOf(Charge charge) {
        return charge.limit().failureMode(defaultMode);
    }

    /**
     * The charge under this replica's share of its limit. The share always has room for the charge, or a large request
     * could not pass on any replica.
     */
    private Charge shareOf(Charge charge) {
        if (replicas == 1) {
            return charge;
        }
        Quota quota = charge.quota();
        Quota share = quota.withNumbers(shareOf(quota.count()), Math.max(shareOf(quota.capacity()), charge.needed()));
        return charge.under(charge.limit().withQuota(share));
    }

    private long shareOf(long amount) {
        return Division.up(amount, replicas);
    }

    private void count(FailureMode mode, int decisions) {
        meters.counter("sluice.fallback.decisions", "mode", mode.toString()).increment(decisions);
    }
}
