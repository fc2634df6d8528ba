package dev.sluice.decide;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.match.Charge;
import dev.sluice.policy.FailureMode;
import dev.sluice.store.MemoryStore;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Decides without the shared store, each limit by its failure mode. */
public final class Fallback {

    private final MemoryStore local;
    private final FailureMode defaultMode;
    private final Map<FailureMode, io.micrometer.core.instrument.Counter> decisions = new EnumMap<>(FailureMode.class);

    public Fallback(MemoryStore local, FailureMode defaultMode, MeterRegistry meters) {
        this.local = local;
        this.defaultMode = defaultMode;
        for (FailureMode mode : FailureMode.values()) {
            decisions.put(mode, meters.counter("sluice.fallback.decisions", "mode", mode.toString()));
        }
    }

    Decision decide(List<Charge> charges) {
        if (!inMode(FailureMode.CLOSED, charges).isEmpty()) {
            count(FailureMode.CLOSED);
            return new Decision.Unavailable("The rate limit cannot be checked right now.");
        }
        List<Charge> counted = inMode(FailureMode.LOCAL, charges);
        count(counted.isEmpty() ? FailureMode.OPEN : FailureMode.LOCAL);
        return Decision.in(local, counted);
    }

    private List<Charge> inMode(FailureMode mode, List<Charge> charges) {
        return charges.stream().filter(charge -> modeOf(charge) == mode).toList();
    }

    /** A shadow limit never refuses, not even by failing closed. */
    private FailureMode modeOf(Charge charge) {
        FailureMode mode = requireNonNullElse(charge.limit().onStoreFailure(), defaultMode);
        return mode == FailureMode.CLOSED && charge.quota().shadow() ? FailureMode.OPEN : mode;
    }

    private void count(FailureMode mode) {
        requireNonNull(decisions.get(mode)).increment();
    }
}
