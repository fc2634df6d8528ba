package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.store.Operation;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Makes one decision out of those about parts of a request's charges, such as its counters in different slots. */
public final class SplitAcquisition {

    private SplitAcquisition() {}

    /** Joins the parts. Unless every part admits, what the others took is given back before the request is answered. */
    public static Mono<Acquisition> join(List<Charge> charges, List<Acquisition> parts) {
        List<LimitStatus> statuses = new ArrayList<>(charges.size());
        List<LimitStatus> unchecked = new ArrayList<>(0);
        List<Acquisition.Granted> grants = new ArrayList<>(parts.size());
        for (Acquisition part : parts) {
            statuses.addAll(part.statuses());
            if (part instanceof Acquisition.Granted granted) {
                grants.add(granted);
                unchecked.addAll(granted.unchecked());
            }
        }
        statuses.sort(
                Comparator.comparingInt(status -> positionOf(status.charge().counter(), charges)));
        Adjuster adjuster = adjustment -> grants.stream()
                .filter(grant -> grant.taken().stream()
                        .flatMap(taken ->
                                Stream.of(taken.charge(), taken.charge().upFront()))
                        .anyMatch(charge ->
                                charge.counter().equals(adjustment.charge().counter())))
                .findFirst()
                .map(grant -> grant.adjuster().adjust(adjustment))
                .orElse(Mono.empty());
        if (grants.size() == parts.size()) {
            return Mono.just(new Acquisition.Granted(statuses, unchecked, adjuster));
        }
        return Flux.fromIterable(unchecked)
                .flatMap(status -> giveBack(status, adjuster))
                .thenMany(Flux.fromIterable(statuses).flatMapSequential(status -> giveBack(status, adjuster)))
                .collectList()
                .map(after -> LimitStatus.anyRefuses(after)
                        ? new Acquisition.Denied(after)
                        : parts.stream()
                                .filter(Acquisition.Failed.class::isInstance)
                                .findAny()
                                .orElseThrow());
    }

    private static int positionOf(Counter counter, List<Charge> charges) {
        int position = 0;
        while (position < charges.size() && !charges.get(position).counter().equals(counter)) {
            position++;
        }
        return position;
    }

    /** Gives a charge back if it was taken, and tells where its counter stands then. */
    private static Mono<LimitStatus> giveBack(LimitStatus status, Adjuster adjuster) {
        Charge charge = status.charge();
        return adjuster.adjust(Operation.Adjust.refunding(status))
                .map(result -> new LimitStatus(
                        charge,
                        charge.isReserve()
                                ? status.reading().plusReserves(-charge.cost(), charge.quota(), result.time())
                                : result.readings().get(0),
                        result.time()))
                .defaultIfEmpty(status);
    }
}
