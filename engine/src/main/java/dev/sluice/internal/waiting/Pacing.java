package dev.sluice.internal.waiting;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.SplitAcquisition;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import reactor.core.publisher.Mono;

/**
 * A request's time in a leaky bucket, which it gets before its other charges where those must not be held meanwhile. An in-flight
 * slot would stand idle, and a limit with {@code wait} would count the request before it is sent.
 *
 * @param granted the leaky buckets' charges
 */
record Pacing(Acquisition.Granted granted) {
    static boolean comesFirst(List<Charge> charges) {
        for (Charge charge : charges) {
            if (charge.quota().delays()) {
                return charges.stream().anyMatch(Pacing::comesLast);
            }
        }
        return false;
    }

    /** The buckets' charges, and checks of the others. A request that one of those refuses takes no time in a bucket. */
    static List<Charge> first(List<Charge> charges) {
        return charges.stream()
                .filter(charge -> !comesLast(charge))
                .map(charge -> charge.quota().delays() ? charge : charge.check())
                .toList();
    }

    static List<Charge> rest(List<Charge> charges) {
        return charges.stream().filter(charge -> !charge.quota().delays()).toList();
    }

    /** Leaves out the checks. */
    static Pacing of(Acquisition.Granted first) {
        return new Pacing(new Acquisition.Granted(
                ofTheBuckets(first.statuses()), ofTheBuckets(first.unchecked()), first.adjuster()));
    }

    long delayMicros() {
        return new Decision.Admitted(granted.statuses()).delayMicros();
    }

    /** The status of the bucket with the longest delay. There has to be a delay. */
    LimitStatus slowest() {
        return Collections.max(
                granted.statuses(),
                Comparator.comparingLong(status -> status.reading().delayMicros()));
    }

    /** The answer for all charges, once the delay is over. */
    Mono<Acquisition> join(List<Charge> charges, Acquisition rest) {
        List<LimitStatus> now = granted.statuses().stream()
                .map(status -> status.after(delayMicros()))
                .toList();
        return SplitAcquisition.join(
                charges, List.of(new Acquisition.Granted(now, granted.unchecked(), granted.adjuster()), rest));
    }

    private static boolean comesLast(Charge charge) {
        return !charge.quota().delays()
                && charge.cost() > 0
                && (charge.quota().isInFlight() || charge.limit().waits());
    }

    private static List<LimitStatus> ofTheBuckets(List<LimitStatus> statuses) {
        return statuses.stream()
                .filter(status -> status.charge().quota().delays())
                .toList();
    }
}
