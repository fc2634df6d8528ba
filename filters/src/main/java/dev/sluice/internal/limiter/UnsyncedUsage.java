package dev.sluice.internal.limiter;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.store.Operation;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;

/**
 * Usage that the shared store has not been told of. Only limits of an hour and more are worth it: they are what is
 * billed. Each entry ages as its counter would, so usage from a window that has passed never lands in a later one.
 */
final class UnsyncedUsage {

    private static final long SHORTEST_PERIOD = TimeUnit.HOURS.toMicros(1);
    private static final int MOST_OF_TENANTS = 200_000;
    private static final int MOST_OF_OTHERS = 50_000;

    /** The counter with what was admitted locally, and as the store has it. Time refills both, so only the gap is owed. */
    private record Owed(Charge charge, CounterState with, CounterState without) {}

    private final LongSupplier clock;

    /** Tenants' usage, kept apart so that a flood of addresses cannot push out a tenant's usage. */
    private final Map<Counter, Owed> ofTenants = bounded(MOST_OF_TENANTS);

    private final Map<Counter, Owed> ofOthers = bounded(MOST_OF_OTHERS);

    UnsyncedUsage(LongSupplier clock) {
        this.clock = clock;
    }

    /** Starts from what the store last said of a counter. */
    synchronized void open(Charge charge, CounterState shared) {
        if (isLong(charge)) {
            mapOf(charge).putIfAbsent(charge.counter(), new Owed(charge, shared, shared));
        }
    }

    /** Notes an adjustment whose times are on this replica's clock. */
    synchronized void note(Operation.Adjust adjustment) {
        Charge charge = adjustment.charge();
        if (isLong(charge)) {
            Owed owed = current(charge, mapOf(charge).get(charge.counter()));
            CounterState with = owed.with().adjusted(adjustment.chargedAt(), adjustment.refund(), adjustment.extra());
            mapOf(charge).put(charge.counter(), new Owed(charge, with, owed.without()));
        }
    }

    /** What is owed to the charge's counter, which is then owed no more; null if nothing is. */
    synchronized Operation.@Nullable Adjust take(Charge charge) {
        Owed owed = current(charge, mapOf(charge).remove(charge.counter()));
        long amount = owed.with().used() - owed.without().used();
        return amount > 0 ? new Operation.Adjust(charge, 0, 0, amount) : null;
    }

    boolean isEmpty() {
        return ofTenants.isEmpty() && ofOthers.isEmpty();
    }

    /** A charge on each counter that is owed something, tenants first. */
    Flux<Charge> charges() {
        return Flux.fromIterable(ofTenants.values())
                .concatWith(Flux.fromIterable(ofOthers.values()))
                .map(Owed::charge);
    }

    private Owed current(Charge charge, @Nullable Owed owed) {
        long now = clock.getAsLong();
        Quota quota = charge.quota();
        return owed == null
                ? new Owed(charge, CounterState.unused(quota, now), CounterState.unused(quota, now))
                : new Owed(charge, owed.with().at(now, quota), owed.without().at(now, quota));
    }

    private static boolean isLong(Charge charge) {
        return charge.quota().period().micros() >= SHORTEST_PERIOD;
    }

    private Map<Counter, Owed> mapOf(Charge charge) {
        return charge.counter().ofTenant() ? ofTenants : ofOthers;
    }

    private static Map<Counter, Owed> bounded(int most) {
        return Caffeine.newBuilder()
                .maximumWeight(most)
                .weigher((Counter counter, Owed owed) -> owed.with().weight())
                .executor(Runnable::run)
                .build()
                .asMap();
    }
}
