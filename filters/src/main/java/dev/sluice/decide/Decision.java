package dev.sluice.decide;

import dev.sluice.match.Charge;
import dev.sluice.store.Verdict;
import java.util.ArrayList;
import java.util.List;

/** What becomes of a request. */
public sealed interface Decision {

    /** Go on. Limits that failed open have no standing. */
    record Admitted(List<Standing> standings) implements Decision {}

    /** At least one limit refuses, and nothing was spent. */
    record Refused(List<Standing> standings) implements Decision {}

    /** The limits could not be checked, and the request may not pass unchecked. */
    record Unavailable(String why) implements Decision {}

    static Decision of(List<Charge> charges, Verdict verdict) {
        List<Standing> standings = new ArrayList<>(charges.size());
        for (int i = 0; i < charges.size(); i++) {
            standings.add(new Standing(charges.get(i), verdict.readings().get(i), verdict.time()));
        }
        return verdict.admitted() ? new Admitted(standings) : new Refused(standings);
    }
}
