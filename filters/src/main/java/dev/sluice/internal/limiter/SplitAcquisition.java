package dev.sluice.internal.limiter;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.store.Operation;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Makes one decision out of those about a request's counters in different slots. */
final class SplitAcquisition {

    private SplitAcquisition() {}

    /** Joins the parts. Unless every part admits, what the others took is given back before the request is answered. */
    static Mono<Acquisition> join(List<Charge> charges, List<Acquisition> parts) {
        Map<Counter, Adjuster> adjusters = new HashMap<>();
        List<LimitStatus> statuses = new ArrayList<>();
        for (Acquisition part : parts) {
            statuses.addAll(part.statuses());
            if (part instanceof Acquisition.Granted granted) {
                granted.statuses()
                        .forEach(status -> adjusters.put(status.charge().counter(), granted.adjuster()));
            }
        }
        List<Counter> order = charges.stream().map(Charge::counter).toList();
        statuses.sort(
                Comparator.comparingInt(status -> order.indexOf(status.charge().counter())));
        if (parts.stream().allMatch(Acquisition.Granted.class::isInstance)) {
            return Mono.just(new Acquisition.Granted(
                    statuses,
                    adjustment -> requireNonNull(
                                    adjusters.get(adjustment.charge().counter()))
                            .adjust(adjustment)));
        }
        return Flux.fromIterable(statuses)
                .flatMapSequential(
                        status -> giveBack(status, adjusters.get(status.charge().counter())))
                .collectList()
                .map(after -> after.stream().anyMatch(LimitStatus::refuses)
                        ? new Acquisition.Denied(after)
                        : parts.stream()
                                .filter(Acquisition.Failed.class::isInstance)
                                .findAny()
                                .orElseThrow());
    }

    private static Mono<LimitStatus> giveBack(LimitStatus status, @Nullable Adjuster tookIt) {
        if (tookIt == null || status.reading().isExceeded()) {
            return Mono.just(status);
        }
        Charge charge = status.charge();
        return tookIt.adjust(Operation.Adjust.refunding(status))
                .map(result -> new LimitStatus(charge, result.readings().get(0), result.time()))
                .defaultIfEmpty(status);
    }
}
