package dev.sluice.internal.store;

import dev.sluice.internal.admission.Charge;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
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
        AtomicLong clock = new AtomicLong(START);
        MemoryStore store = new MemoryStore(100_000, clock::get);
        return (time, operations) -> {
            clock.set(time);
            return store.run(operations).block();
        };
    }
}
