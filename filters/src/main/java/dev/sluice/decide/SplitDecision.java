package dev.sluice.decide;

import static java.util.Objects.requireNonNull;

import dev.sluice.match.Charge;
import dev.sluice.match.Counter;
import dev.sluice.store.Operation;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Makes one decision out of those about a request's counters in different slots. */
final class SplitDecision {

    private SplitDecision() {}

    /** Unless every part admits, what the others took is given back before the request is answered. */
    static Mono<Decision> join(List<Charge> charges, List<Decision> parts) {
        Map<Counter, Ledger> ledgers = new HashMap<>();
        List<Standing> standings = new ArrayList<>();
        for (Decision part : parts) {
            standings.addAll(part.standings());
            if (part instanceof Decision.Admitted admitted) {
                admitted.standings()
                        .forEach(standing -> ledgers.put(standing.charge().counter(), admitted.ledger()));
            }
        }
        List<Counter> order = charges.stream().map(Charge::counter).toList();
        standings.sort(Comparator.comparingInt(
                standing -> order.indexOf(standing.charge().counter())));
        if (parts.stream().allMatch(Decision.Admitted.class::isInstance)) {
            return Mono.just(new Decision.Admitted(
                    standings,
                    adjustment -> requireNonNull(ledgers.get(adjustment.charge().counter()))
                            .adjust(adjustment)));
        }
        return Flux.fromIterable(standings)
                .flatMapSequential(standing ->
                        giveBack(standing, ledgers.get(standing.charge().counter())))
                .collectList()
                .map(after -> after.stream().anyMatch(Standing::refuses)
                        ? new Decision.Refused(after)
                        : parts.stream()
                                .filter(Decision.Unavailable.class::isInstance)
                                .findAny()
                                .orElseThrow());
    }

    private static Mono<Standing> giveBack(Standing standing, @Nullable Ledger tookIt) {
        if (tookIt == null || standing.reading().isExceeded()) {
            return Mono.just(standing);
        }
        Charge charge = standing.charge();
        return tookIt.adjust(new Operation.Adjust(charge, standing.time(), charge.cost(), 0))
                .map(verdict -> new Standing(charge, verdict.readings().get(0), verdict.time()))
                .defaultIfEmpty(standing);
    }
}
