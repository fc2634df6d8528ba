package dev.sluice.decide;

import dev.sluice.match.Charge;
import dev.sluice.store.MemoryStore;
import dev.sluice.store.Operation;
import dev.sluice.store.Verdict;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What becomes of a request. */
public sealed interface Decision {

    /** Limits that failed open have none. */
    List<Standing> standings();

    /** Go on, after waiting for a turn in any queue. */
    record Admitted(List<Standing> standings, Ledger ledger) implements Decision {

        public long delayMicros() {
            long delay = 0;
            for (Standing standing : standings) {
                delay = standing.charge().quota().shadow()
                        ? delay
                        : Math.max(delay, standing.reading().delayMicros());
            }
            return delay;
        }
    }

    /** At least one limit refuses, and nothing was spent. */
    record Refused(List<Standing> standings) implements Decision {}

    /** The limits could not be checked, and the request may not pass unchecked. */
    record Unavailable(String why) implements Decision {

        @Override
        public List<Standing> standings() {
            return List.of();
        }
    }

    /** The same, with the standings of more shadow limits. */
    default Decision with(List<Standing> shadows) {
        List<Standing> all =
                Stream.concat(standings().stream(), shadows.stream()).toList();
        if (this instanceof Admitted admitted) {
            return new Admitted(all, admitted.ledger());
        }
        return this instanceof Refused ? new Refused(all) : this;
    }

    static Decision of(List<Charge> charges, Verdict verdict, Ledger ledger) {
        List<Standing> standings = new ArrayList<>(charges.size());
        boolean refused = false;
        for (int i = 0; i < charges.size(); i++) {
            standings.add(new Standing(charges.get(i), verdict.readings().get(i), verdict.time()));
            refused |= standings.get(i).refuses();
        }
        return refused ? new Refused(standings) : new Admitted(standings, ledger);
    }

    static Decision in(MemoryStore store, List<Charge> charges) {
        return of(charges, store.runNow(new Operation.Take(charges)), Ledger.of(store));
    }
}
