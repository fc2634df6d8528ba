package dev.sluice.internal.store;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Marker;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Ledger;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** Counters in this process. When there are too many, those used least often make room, so a busy client stays. */
public final class MemoryStore implements Store {

    /** What a counter without a list takes in a cache. */
    public static final int BYTES_OF_A_COUNTER = 400;

    private final LongSupplier clock;
    private final Map<Counter, CounterState> counters;

    /** Actions' ids. There is one for each action, so in a map of their own they push out no counter. */
    private final Map<Counter, CounterState> ids;

    /** Null in a store that nobody bills by. */
    private final @Nullable Map<Counter, Ledger> ledgers;

    /** The clock gives microseconds since the Unix epoch and never runs backwards. */
    public MemoryStore(long maxCounters, LongSupplier clock) {
        this(bounded(maxCounters, clock).asMap(), clock);
    }

    /** A store on a map whose owner sees to its size. */
    public MemoryStore(Map<Counter, CounterState> counters, LongSupplier clock) {
        this(counters, null, clock);
    }

    public MemoryStore(
            Map<Counter, CounterState> counters, @Nullable Map<Counter, Ledger> ledgers, LongSupplier clock) {
        this(counters, counters, ledgers, clock);
    }

    MemoryStore(
            Map<Counter, CounterState> counters,
            Map<Counter, CounterState> ids,
            @Nullable Map<Counter, Ledger> ledgers,
            LongSupplier clock) {
        this.ids = ids;
        this.counters = counters;
        this.ledgers = ledgers;
        this.clock = clock;
    }

    public static Cache<Counter, CounterState> bounded(long maxCounters, LongSupplier clock) {
        return Caffeine.newBuilder()
                .maximumWeight(maxCounters)
                .weigher((Counter counter, CounterState state) -> state.weight())
                .expireAfter(Expiry.writing((Counter counter, CounterState state) ->
                        Duration.of(state.lifetime(), ChronoUnit.MICROS).plusSeconds(1)))
                .ticker(() -> clock.getAsLong() * 1000)
                .executor(Runnable::run)
                .build();
    }

    @Override
    public Mono<List<StoreResult>> run(List<Operation> operations) {
        return Mono.fromSupplier(() -> operations.stream().map(this::runNow).toList());
    }

    /**
     * Runs one operation at once. One lock makes an operation atomic. It is held for a little arithmetic, never across
     * a wait.
     */
    public synchronized StoreResult runNow(Operation operation) {
        long now = clock.getAsLong();
        if (operation instanceof Operation.Adjust adjust) {
            return new StoreResult(now, List.of(adjust(adjust, now)));
        }
        if (operation instanceof Operation.Amend amend) {
            amend(amend, now);
            return inspect(new Operation.Inspect(amend.charge().withCost(0), false), now);
        }
        if (operation instanceof Operation.Inspect inspect) {
            return inspect(inspect, now);
        }
        return new StoreResult(now, take(operation.charges(), now));
    }

    /** Replaces the charge's counter with an earlier state, plus the usage since that state. */
    public synchronized void replace(Charge charge, CounterState earlier, long since) {
        long now = clock.getAsLong();
        counters.put(charge.counter(), earlier.at(now, charge.quota()).adjusted(now, 0, since));
    }

    synchronized void clear() {
        counters.clear();
        ids.clear();
        if (ledgers != null) {
            ledgers.clear();
        }
    }

    long size() {
        return List.copyOf(counters.keySet()).size();
    }

    private Reading adjust(Operation.Adjust adjust, long now) {
        CounterState before = stateOf(adjust.charge(), now);
        Ledger ledger = ledgerOf(adjust.charge(), before);
        CounterState state;
        if (ledger == null) {
            state = before.adjusted(adjust.chargedAt(), adjust.refund(), adjust.extra());
        } else {
            long chargedAt = ledger.timeFor(adjust.chargedAt(), before);
            CounterState corrected = before.adjusted(chargedAt, adjust.refund(), 0);
            ledger = ledger.corrected(chargedAt, adjust.refund(), before, corrected);
            state = corrected.adjusted(now, 0, adjust.extra());
        }
        put(adjust.charge(), state, ledger);
        return withTotals(Reading.of(state, 0, 0), ledger, state);
    }

    private void amend(Operation.Amend amend, long now) {
        CounterState state = stateOf(amend.charge(), now);
        Ledger ledger = ledgerOf(amend.charge(), state);
        boolean applies = amend.expected().equals(ledger);
        put(
                amend.charge(),
                applies ? state.amended(amend.added(), amend.addedBefore()) : state,
                applies ? amend.next() : ledger);
    }

    private StoreResult inspect(Operation.Inspect inspect, long now) {
        Charge charge = inspect.charge();
        CounterState found = stateOf(charge, now);
        CounterState state = inspect.clear() ? found.cleared() : found;
        Ledger ledger = ledgerOf(charge, found);
        if (inspect.clear()) {
            ledger = ledger == null ? null : ledger.returning(ledger.month(), found.used());
            put(charge, state, ledger);
        }
        long reserved = reservedOf(charge, now);
        Reading reading =
                Reading.of(state, waitFor(charge, state, reserved), 0).plusReserves(reserved, charge.quota(), now);
        return new StoreResult(
                now,
                List.of(withTotals(reading, ledger, state)),
                found.used(),
                found.lastMonth(),
                found.month(),
                ledger);
    }

    private List<Reading> take(List<Charge> charges, long now) {
        CounterState[] states = new CounterState[charges.size()];
        long[] waits = new long[charges.size()];
        boolean admitted = true;
        for (int i = 0; i < states.length; i++) {
            Charge charge = charges.get(i);
            states[i] = stateOf(charge, now);
            waits[i] = waitFor(charge, states[i], reservedOf(charge, now));
            admitted &= waits[i] == 0 || charge.quota().shadow();
        }
        List<Reading> readings = new ArrayList<>(states.length);
        for (int i = 0; i < states.length; i++) {
            Charge charge = charges.get(i);
            boolean taken = admitted && waits[i] == 0;
            CounterState state = taken
                    ? admit(charge, states[i])
                    : waits[i] > 0 && states[i].waitFor(charge.needed()) > 0 ? states[i].refusing() : states[i];
            Ledger ledger = ledgerOf(charge, states[i]);
            // A counter that refuses is written too: the wait it names must hold under today's numbers.
            if (taken || waits[i] > 0) {
                put(charge, state, ledger);
            }
            Reading reading = Reading.of(state, waits[i], taken ? states[i].delay() : 0);
            readings.add(withTotals(reading.plusReserves(reservedOf(charge, now), charge.quota(), now), ledger, state));
        }
        return readings;
    }

    private CounterState admit(Charge charge, CounterState state) {
        if (!charge.isReserve()) {
            return state.admitting(charge.cost());
        }
        Charge reserve = charge.upFront();
        put(reserve, stateOf(reserve, state.now()).admitting(charge.cost()), null);
        return state.admitting(0);
    }

    private static long waitFor(Charge charge, CounterState state, long reserved) {
        long wait = state.waitFor(charge.needed());
        return wait > 0 || reserved == 0 || state.hasRoomFor(charge.needed(), reserved)
                ? wait
                : CounterState.IN_FLIGHT_WAIT;
    }

    private long reservedOf(Charge charge, long now) {
        return charge.limit().holdsReserves() ? stateOf(charge.reserves(), now).used() : 0;
    }

    private CounterState stateOf(Charge charge, long now) {
        CounterState kept = mapOf(charge).get(charge.counter());
        CounterState current = kept == null ? CounterState.unused(charge.quota(), now) : kept.at(now, charge.quota());
        boolean opensAMonth = charge.quota().isMonthly() && (kept == null || current.month() != kept.month());
        CounterState month = opensAMonth ? counters.get(charge.counter().ownersMonth()) : null;
        return month == null
                ? current
                : (kept == null ? month.inTheSameMonth(0) : kept.joining(month)).at(now, charge.quota());
    }

    private Map<Counter, CounterState> mapOf(Charge charge) {
        return charge.isFinal() && Marker.of(charge) == Marker.ID ? ids : counters;
    }

    private @Nullable Ledger ledgerOf(Charge charge, CounterState state) {
        if (ledgers == null || !charge.hasLedger()) {
            return null;
        }
        Ledger kept = ledgers.get(charge.counter());
        return kept == null ? Ledger.of(state) : kept.at(state);
    }

    private static Reading withTotals(Reading reading, @Nullable Ledger ledger, CounterState state) {
        return ledger == null ? reading : reading.with(ledger.totalsOf(state));
    }

    private void put(Charge charge, CounterState state, @Nullable Ledger ledger) {
        mapOf(charge).put(charge.counter(), state);
        if (ledgers != null && ledger != null) {
            ledgers.put(charge.counter(), ledger);
        }
        if (charge.quota().isMonthly()) {
            CounterState month = counters.get(charge.counter().ownersMonth());
            if (month == null || month.month() < state.month()) {
                // A counter is kept through the next month only if it has used something.
                counters.put(charge.counter().ownersMonth(), state.inTheSameMonth(1));
            }
        }
    }
}
