package dev.sluice.cli.replay;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.accesslog.Entry;
import dev.sluice.cli.accesslog.Entry.Passage;
import dev.sluice.cli.accesslog.Format;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.Reading;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides each request of a log under one policy, as the gateway would have. */
final class Simulator {
    private static final int FIRST_SWEEP = 50_000;

    /** One limit's figures. Plans' limits of one name are apart. */
    static final class Score {
        long requests;
        long refused;

        final Map<Format, Boolean> judged = new EnumMap<>(Format.class);
    }

    /**
     * What became of a request.
     *
     * @param refusedBy the limit with the longest wait, if any refused
     * @param rejected whether it got another 4xx from the gateway
     */
    record Outcome(@Nullable Limit refusedBy, boolean rejected) {}

    private record Due(long time, Operation.Adjust adjustment) {}

    private final Policy policy;
    private final LogCapabilities capabilities;
    private final IdentityHashMap<Limit, Score> scores = new IdentityHashMap<>();
    private final Map<Counter, CounterState> counters = new HashMap<>();
    private final PriorityQueue<Due> adjustments = new PriorityQueue<>(Comparator.comparingLong(Due::time));
    private long now;
    private final MemoryStore store = new MemoryStore(counters, () -> now);
    private int nextSweep = FIRST_SWEEP;

    Simulator(Policy policy, boolean allAnonymous) {
        this.policy = policy;
        this.capabilities = new LogCapabilities(policy, allAnonymous);
    }

    Policy policy() {
        return policy;
    }

    LogCapabilities capabilities() {
        return capabilities;
    }

    IdentityHashMap<Limit, Score> scores() {
        return scores;
    }

    Outcome decide(LoggedRequest request) {
        Entry entry = request.entry();
        moveClock(entry.time());
        List<Layer> layers = entry.layers();
        Caller caller = policy.enrol(entry.caller());
        boolean lacksAKey =
                layers.contains(Layer.KEY) && capabilities.knowsCallers(entry.format()) && policy.rejects(caller);
        if (entry.passage() != Passage.TURNED_AWAY
                && !lacksAKey
                && (layers.isEmpty() || !request.path().isUnclear())) {
            try {
                return new Outcome(
                        take(
                                Charge.ofAll(
                                        limits(layers, request, caller),
                                        request,
                                        caller,
                                        limit -> limit.quota().shadow()),
                                entry),
                        false);
            } catch (UncountableRequestException e) {
                // It is turned away like the others.
            }
        }
        List<Limit> ofTheAddress =
                limits(layers.contains(Layer.IP) ? List.of(Layer.IP) : List.of(), request, Caller.ANONYMOUS);
        Limit refusedBy = take(Charge.ofAll(ofTheAddress, request, Caller.ANONYMOUS, limit -> true), entry);
        return new Outcome(refusedBy, refusedBy == null);
    }

    private List<Limit> limits(List<Layer> layers, LoggedRequest request, Caller caller) {
        List<Limit> limits = new ArrayList<>();
        for (Layer layer : layers) {
            limits.addAll(policy.limits(layer, request, caller));
        }
        limits.removeIf(limit -> !canSimulate(limit, request.entry().format()));
        return limits;
    }

    private boolean canSimulate(Limit limit, Format format) {
        return scores.computeIfAbsent(limit, unused -> new Score())
                .judged
                .computeIfAbsent(format, unused -> capabilities.lacking(limit, format) == null);
    }

    private @Nullable Limit take(List<Charge> charges, Entry entry) {
        List<Reading> readings = readingsOf(charges);
        Limit refusedBy = null;
        long longest = 0;
        for (int i = 0; i < charges.size(); i++) {
            Limit limit = charges.get(i).limit();
            long wait = readings.get(i).waitMicros();
            Score score = requireNonNull(scores.get(limit));
            score.requests++;
            score.refused += wait > 0 ? 1 : 0;
            if (wait > longest && !limit.quota().shadow()) {
                longest = wait;
                refusedBy = limit;
            }
        }
        for (int i = 0; i < charges.size() && refusedBy == null; i++) {
            if (!readings.get(i).isExceeded()) {
                settleLater(charges.get(i), entry);
            }
        }
        return refusedBy;
    }

    /** As in the gateway, a charge that can never fit does not reach the store, and unless it is a shadow's, nor do the others. */
    private List<Reading> readingsOf(List<Charge> charges) {
        if (Charge.canAllFit(charges)) {
            return store.runNow(new Operation.Take(charges)).readings();
        }
        boolean refused = charges.stream()
                .anyMatch(charge -> !charge.canEverFit() && !charge.quota().shadow());
        Iterator<Reading> others = refused
                ? Stream.generate(() -> new Reading(0, 0, 0, 0, 0)).iterator()
                : readingsOf(charges.stream().filter(Charge::canEverFit).toList())
                        .iterator();
        return charges.stream()
                .map(charge -> charge.canEverFit()
                        ? others.next()
                        : new Reading(0, 0, 0, charge.quota().period().micros(), 0))
                .toList();
    }

    private void settleLater(Charge charge, Entry entry) {
        Limit limit = charge.limit();
        long end = now + entry.durationMicros();
        long chargedAt = now;
        long cost = limit.cost() instanceof Cost.DurationMs ? 1 + entry.durationMicros() / 1000 : charge.cost();
        if (limit.quota().isInFlight()) {
            long renewal = TimeUnit.MICROSECONDS.convert(Quota.LEASE) - 1;
            for (; chargedAt + renewal < end; chargedAt += renewal) {
                adjustments.add(new Due(chargedAt + renewal, new Operation.Adjust(charge, chargedAt, 1, 1)));
            }
        }
        if (limit.quota().isInFlight() || limit.refundOn().contains(entry.status())) {
            cost = 0;
        }
        if (cost != charge.cost()) {
            adjustments.add(new Due(
                    end,
                    new Operation.Adjust(
                            charge, chargedAt, Math.max(0, charge.cost() - cost), Math.max(0, cost - charge.cost()))));
        }
    }

    /** Counters that have their quota back are dropped, so memory follows the clients that are active. */
    private void moveClock(long time) {
        while (!adjustments.isEmpty() && adjustments.element().time() <= time) {
            Due due = adjustments.remove();
            now = due.time();
            store.runNow(due.adjustment());
        }
        now = time;
        if (counters.size() > nextSweep) {
            counters.values().removeIf(state -> state.resetTime() <= now);
            nextSweep = Math.max(FIRST_SWEEP, counters.size() * 3 / 2);
        }
    }
}
