package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What becomes of a request. */
public sealed interface Acquisition {

    /** Limits that failed open have none. */
    List<LimitStatus> statuses();

    /** Go on, after waiting for a turn in any queue. */
    record Admitted(List<LimitStatus> statuses, Adjuster adjuster) implements Acquisition {

        public long delayMicros() {
            long delay = 0;
            for (LimitStatus status : statuses) {
                delay = status.charge().quota().shadow()
                        ? delay
                        : Math.max(delay, status.reading().delayMicros());
            }
            return delay;
        }
    }

    /** At least one limit refuses, and nothing was spent. */
    record Refused(List<LimitStatus> statuses) implements Acquisition {}

    /** The limits could not be checked, and the request may not pass unchecked. */
    record Unavailable(String why) implements Acquisition {

        @Override
        public List<LimitStatus> statuses() {
            return List.of();
        }
    }

    /** The same, with the standings of more shadow limits. */
    default Acquisition with(List<LimitStatus> shadows) {
        List<LimitStatus> all =
                Stream.concat(statuses().stream(), shadows.stream()).toList();
        if (this instanceof Admitted admitted) {
            return new Admitted(all, admitted.adjuster());
        }
        return this instanceof Refused ? new Refused(all) : this;
    }

    static Acquisition of(List<Charge> charges, StoreResult result, Adjuster adjuster) {
        List<LimitStatus> statuses = new ArrayList<>(charges.size());
        boolean refused = false;
        for (int i = 0; i < charges.size(); i++) {
            statuses.add(new LimitStatus(charges.get(i), result.readings().get(i), result.time()));
            refused |= statuses.get(i).refuses();
        }
        return refused ? new Refused(statuses) : new Admitted(statuses, adjuster);
    }

    static Acquisition in(MemoryStore store, List<Charge> charges) {
        return of(charges, store.runNow(new Operation.Take(charges)), Adjuster.of(store));
    }
}
