package dev.sluice.internal.store;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Marker;
import dev.sluice.internal.admission.Pause;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.algorithm.Ledger;
import dev.sluice.internal.policy.Limit;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;

/** Something that a store does atomically. */
public sealed interface Operation {

    /** The charges that it is about. Its result has a reading for each. */
    List<Charge> charges();

    /**
     * Takes all of the charges, or none. One under a shadow quota is taken if it fits, and never stops the others. Each
     * counter stands at most once, and only with a cost that {@linkplain Charge#canEverFit can fit}. Under a limit that {@linkplain Limit#holdsReserves holds reserves}, the cost goes to those.
     */
    record Take(List<Charge> charges) implements Operation {}

    /**
     * Gives back {@code refund} of a charge taken at {@code chargedAt}, then takes {@code extra} even into debt. In a
     * window or a log, a negative refund is a charge at that time.
     */
    record Adjust(Charge charge, long chargedAt, long refund, long extra) implements Operation {

        /** Turns what was charged into the true cost. */
        public static Adjust settling(Charge charge, long chargedAt, long charged, long cost) {
            return new Adjust(charge, chargedAt, Math.max(0, charged - cost), Math.max(0, cost - charged));
        }

        /** Makes usage of a cost that was only reserved. A month's usage is billed to this time, however late it reaches the store. */
        public static Adjust using(Charge charge, long time, long cost) {
            return charge.quota().isOnTheBill()
                    ? new Adjust(charge, time, -cost, 0)
                    : new Adjust(charge, time, 0, cost);
        }

        /** Gives all of a charge back. */
        public static Adjust refunding(LimitStatus taken) {
            return new Adjust(
                    taken.charge().upFront(), taken.chargedAt(), taken.charge().cost(), 0);
        }

        /** Has a charge's counter admit nothing for as long as the upstream's answer asks. */
        public static Adjust pausing(Charge charge, RequestOutcome.Response answer, Instant now) {
            long until = ChronoUnit.MICROS.between(Instant.EPOCH, now) + Pause.micros(answer.headers(), now);
            return chargingAt(Marker.PAUSE.beside(charge), until - Marker.PAUSE.micros());
        }

        /** Enters a charge in a window or a log at a time that has passed, whether it fits or not. */
        public static Adjust chargingAt(Charge charge, long time) {
            return new Adjust(charge, time, -charge.cost(), 0);
        }

        /** Moves a charge to the present. */
        public static Adjust renewing(Charge charge, long chargedAt) {
            return new Adjust(charge, chargedAt, charge.cost(), charge.cost());
        }

        @Override
        public List<Charge> charges() {
            return List.of(charge);
        }
    }

    /** Tells what a counter has used and whether the charge would fit, and spends nothing. It may then clear the counter. */
    record Inspect(Charge charge, boolean clear) implements Operation {
        public Inspect {
            charge = charge.withCost(Math.min(charge.needed(), charge.quota().capacity()));
        }

        @Override
        public List<Charge> charges() {
            return List.of(charge);
        }
    }

    /**
     * Replaces a counter's ledger if it is still the expected one, and then adds to its usage of this month and the last. Either way,
     * its result is that of an inspection. So rare changes to a bill are worked out in Java alone, and need no receipt.
     */
    record Amend(Charge charge, Ledger expected, Ledger next, long added, long addedBefore) implements Operation {
        @Override
        public List<Charge> charges() {
            return List.of(charge);
        }
    }
}
