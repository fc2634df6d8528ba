package dev.sluice.testing;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/** A store whose clock a test sets. */
public interface DrivenStore {

    /** A Friday noon, in the middle of a month. */
    long START = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.parse("2027-01-15T12:00:00Z"));

    List<StoreResult> runAt(long time, List<Operation> operations);

    default List<StoreResult> takeAt(long time, List<List<Charge>> requests) {
        return runAt(time, requests.stream().<Operation>map(Operation.Take::new).toList());
    }

    static DrivenStore inMemory() {
        return inMemory(new HashMap<>());
    }

    static DrivenStore inMemory(Map<Counter, CounterState> counters) {
        AtomicLong clock = new AtomicLong(START);
        MemoryStore store = new MemoryStore(counters, new HashMap<>(), clock::get);
        return (time, operations) -> {
            clock.set(time);
            // A counter expires a second after its lifetime, as in the stores.
            counters.values()
                    .removeIf(state -> state.resetTime() - state.resetIn() + state.lifetime() + 1_000_000 <= time);
            return store.run(operations).block();
        };
    }
}
