package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;

/** Decides without the shared store, each limit by its failure mode. */
public final class Fallback {

    private final MemoryStore local;
    private final LastReadings lastReadings;
    private final UnsyncedUsage unsynced;
    private final FailureMode defaultMode;
    private final int replicas;
    private final MeterRegistry meters;

    /** Each local limit is divided by {@code replicas}. */
    public Fallback(long maxCounters, LongSupplier clock, FailureMode defaultMode, int replicas, MeterRegistry meters) {
        this.local = new MemoryStore(maxCounters, clock);
        this.lastReadings = new LastReadings(maxCounters, clock);
        this.unsynced = new UnsyncedUsage(clock);
        this.defaultMode = defaultMode;
        this.replicas = replicas;
        this.meters = meters;
        Stream.of(FailureMode.values()).forEach(mode -> count(mode, 0));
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
                lastReadings.note(charge.counter(), result.readings().get(i));
            }
        }
    }

    /** Decides locally. What it admits is noted as unsynced usage, unless the shared store may have counted it already. */
    Acquisition decide(List<Charge> charges, boolean mayBeCounted) {
        if (charges.stream().anyMatch(charge -> modeOf(charge) == FailureMode.CLOSED)) {
            count(FailureMode.CLOSED, 1);
            return new Acquisition.Failed("The rate limit cannot be checked right now.");
        }
        List<Charge> counted = charges.stream()
                .filter(charge -> modeOf(charge) == FailureMode.LOCAL)
                .toList();
        count(counted.isEmpty() ? FailureMode.OPEN : FailureMode.LOCAL, 1);
        counted.forEach(charge -> carryOn(charge));
        StoreResult result = local.runNow(
                new Operation.Take(counted.stream().map(this::shareOf).toList()));
        Acquisition acquisition = Acquisition.of(
                counted,
                result,
                adjustment -> Mono.fromSupplier(() -> {
                    if (!mayBeCounted || adjustment.refund() == 0) {
                        unsynced.note(adjustment);
                    }
                    return adjustLocally(adjustment);
                }));
        if (acquisition instanceof Acquisition.Granted && !mayBeCounted) {
            acquisition.statuses().stream()
                    .filter(status -> !status.reading().isExceeded())
                    .forEach(status -> unsynced.note(new Operation.Adjust(
                            status.charge(), 0, 0, status.charge().cost())));
        }
        return acquisition;
    }

    /** Takes a late cost that the shared store could not be told of. */
    void chargeLate(Operation.Adjust cost, boolean mayBeCounted) {
        carryOn(cost.charge());
        adjustLocally(cost);
        if (!mayBeCounted) {
            unsynced.note(cost);
        }
    }

    private StoreResult adjustLocally(Operation.Adjust adjustment) {
        return local.runNow(new Operation.Adjust(
                shareOf(adjustment.charge()), adjustment.chargedAt(), adjustment.refund(), adjustment.extra()));
    }

    /**
     * Starts the local counter from the store's last reading. A reading only ever tightens the local counter, or a
     * store that comes and goes would refill it each time.
     */
    private synchronized void carryOn(Charge charge) {
        LastReadings.Known known = lastReadings.take(charge.counter());
        if (known != null) {
            Reading reading = known.reading();
            Charge share = shareOf(charge);
            local.tighten(
                    share,
                    CounterState.resembling(
                            share.quota(),
                            known.time(),
                            shareOf(reading.remaining()),
                            reading.resetMicros(),
                            reading.waitMicros()));
            unsynced.open(
                    charge,
                    CounterState.resembling(
                            charge.quota(), known.time(), reading.remaining(), reading.resetMicros(), 0));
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
        Quota share = quota.withNumbers(shareOf(quota.count()), Math.max(shareOf(quota.capacity()), charge.cost()));
        return new Charge(charge.limit().withQuota(share), charge.counter(), charge.cost());
    }

    private long shareOf(long amount) {
        return Division.up(amount, replicas);
    }

    private void count(FailureMode mode, int decisions) {
        meters.counter("sluice.fallback.decisions", "mode", mode.toString()).increment(decisions);
    }
}
