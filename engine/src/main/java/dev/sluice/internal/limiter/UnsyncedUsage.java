package dev.sluice.internal.limiter;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.RemovalCause;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.buffer.CacheBudget;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.time.TimeSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Flux;

/** The billable usage, and the refunds of it, that the shared store has not been told of. */
final class UnsyncedUsage {

    private static final Logger log = LoggerFactory.getLogger(UnsyncedUsage.class);
    private static final int MAX_TENANT_COUNTERS = CacheBudget.MAX_UNSENT_COUNTERS;
    private static final int MAX_OTHER_COUNTERS = MAX_TENANT_COUNTERS / 4;

    private final TimeSource clock;

    /** Tenants' usage, kept apart so that a flood of addresses cannot push out a tenant's usage. */
    private final Map<Counter, Debt> ofTenants = bounded(MAX_TENANT_COUNTERS);

    private final Map<Counter, Debt> ofOthers = bounded(MAX_OTHER_COUNTERS);

    /**
     * The counters that are not to be paid yet, as an earlier call on them is under way or in doubt. A counter cannot go
     * below zero, so a refund that came before its charge, or came twice, could not be made good.
     */
    private final Map<Counter, Integer> held = new HashMap<>();

    private int holdsOfAll;

    /** What was dropped for want of room since that was last logged, by limit. */
    private final Map<String, Long> dropped = new ConcurrentHashMap<>();

    UnsyncedUsage(TimeSource clock) {
        this.clock = clock;
    }

    /** Starts a bucket from what the store last said of it. */
    synchronized void open(Charge charge, CounterState shared) {
        if (charge.quota().isBillable() && charge.quota().isBucket()) {
            mapOf(charge).putIfAbsent(charge.counter(), new Debt(charge, shared));
        }
    }

    /** Notes an adjustment, whose charge was made at this time of the store's. */
    synchronized void add(Operation.Adjust adjustment, long chargedAt) {
        add(adjustment.charge(), chargedAt, -adjustment.refund());
        add(adjustment.charge(), Debt.timeFor(clock.nowMicros()), adjustment.extra());
    }

    /** Notes a charge at a time of the store's, or with a negative amount a refund of one. */
    synchronized void add(Charge charge, long time, long amount) {
        if (charge.quota().isBillable() && amount != 0) {
            Debt debt = debtOf(charge);
            debt.add(time, amount, clock.micros());
            mapOf(charge).put(charge.counter(), debt);
        }
    }

    synchronized long amountOf(Charge charge) {
        return debtOf(charge).amount();
    }

    /** The amount without what belongs to windows that are over. */
    synchronized long currentAmountOf(Charge charge) {
        return debtOf(charge).amountAt(clock.nowMicros());
    }

    /** What pays the debt to a counter. If there is any, the counter is held until it is released. */
    synchronized List<Operation.Adjust> pay(Charge charge) {
        if (holdsOfAll > 0
                || held.containsKey(charge.counter())
                || !mapOf(charge).containsKey(charge.counter())) {
            return List.of();
        }
        List<Operation.Adjust> payments = debtOf(charge).pay();
        if (payments.isEmpty()) {
            mapOf(charge).remove(charge.counter());
        } else {
            hold(charge);
        }
        return payments;
    }

    synchronized void holdAll() {
        holdsOfAll++;
    }

    synchronized void releaseAll() {
        holdsOfAll--;
    }

    synchronized void hold(Charge charge) {
        held.merge(charge.counter(), 1, Integer::sum);
    }

    synchronized void release(Charge charge) {
        held.computeIfPresent(charge.counter(), (counter, holds) -> holds == 1 ? null : holds - 1);
    }

    /** Whether a counter is owed something, or a call on it is unanswered. */
    synchronized boolean concerns(Charge charge) {
        return held.containsKey(charge.counter())
                || (mapOf(charge).containsKey(charge.counter())
                        && !debtOf(charge).isEmpty());
    }

    long size() {
        return ofTenants.size() + (long) ofOthers.size();
    }

    boolean isEmpty() {
        return ofTenants.isEmpty() && ofOthers.isEmpty();
    }

    /** A charge on each counter that may be owed something, tenants first. */
    Flux<Charge> charges() {
        return Flux.fromIterable(ofTenants.values())
                .concatWith(Flux.fromIterable(ofOthers.values()))
                .map(Debt::charge);
    }

    /** Logs what has been dropped for want of room. */
    void logDropped() {
        for (String limit : List.copyOf(dropped.keySet())) {
            log.warn(
                    "Too many counters have usage that the store lacks. Not counted: {} of limit {}",
                    dropped.remove(limit),
                    limit);
        }
    }

    /** Logs what is still owed, for each tenant and limit. */
    synchronized void logOwed() {
        Map<String, Long> owed = new TreeMap<>();
        Stream.of(ofTenants, ofOthers)
                .flatMap(debts -> debts.values().stream())
                .map(Debt::charge)
                .forEach(charge -> {
                    String tenant = charge.counter().tenant();
                    owed.merge(
                            "limit " + charge.limit().name()
                                    + (tenant == null ? "" : ", tenant " + Phrases.printable(tenant)),
                            amountOf(charge),
                            Long::sum);
                });
        owed.values().removeIf(amount -> amount == 0);
        owed.forEach(
                (whose, amount) -> log.warn("Stopping before the store is back. Not counted: {} of {}", amount, whose));
    }

    private Debt debtOf(Charge charge) {
        long now = clock.micros();
        Debt known = mapOf(charge).get(charge.counter());
        return known == null ? new Debt(charge, now) : known.at(now, charge);
    }

    private Map<Counter, Debt> mapOf(Charge charge) {
        return charge.counter().tenant() != null ? ofTenants : ofOthers;
    }

    private Map<Counter, Debt> bounded(int maxWeight) {
        return Caffeine.newBuilder()
                .maximumWeight(maxWeight)
                .weigher((Counter counter, Debt debt) -> debt.weight())
                .evictionListener((@Nullable Counter counter, @Nullable Debt debt, RemovalCause cause) -> {
                    if (debt != null && !debt.isEmpty()) {
                        dropped.merge(debt.charge().limit().name(), debt.amount(), Long::sum);
                    }
                })
                .executor(Runnable::run)
                .build()
                .asMap();
    }
}
