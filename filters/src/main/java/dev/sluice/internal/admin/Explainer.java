package dev.sluice.internal.admin;

import dev.sluice.internal.admission.Admission;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.policy.Limit;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** Takes a request that an operator describes through the gateway's own admission, without spending anything. */
final class Explainer {

    /**
     * What would become of the request with one key.
     *
     * @param unread the enforced limits that it would be charged under, and whose counters could not be read
     */
    record Forecast(Caller caller, Decision decision, List<Limit> unread) {}

    private final CallerArguments known;
    private final Counters counters;
    private final List<LimitChain> chains;
    private final SyntheticRequest given;
    private final SyntheticRequest whole;

    Explainer(Arguments arguments, CallerArguments known, Counters counters, List<LimitChain> chains) {
        this.known = known;
        this.counters = counters;
        this.chains = chains;
        this.given = new SyntheticRequest(arguments, known.address(arguments));
        this.whole = new SyntheticRequest(arguments, known.address(arguments), true);
    }

    /** The counters that the request would be charged to. */
    List<CounterView> counters(List<Caller> callers) {
        Function<Caller, List<Limit>> limits = caller -> chains.stream()
                .flatMap(chain -> admission(chain, List.of()).limits(given, caller).stream())
                .filter(limit -> limit.upFront(given) > 0)
                .toList();
        Stream<CounterRef> leftOut = chains.stream()
                .flatMap(chain -> admission(chain, List.of()).limitsLeftOutByThePolicy(given, callers.get(0)).stream())
                .map(limit -> new CounterRef(
                        limit,
                        callers.get(0),
                        null,
                        null,
                        null,
                        "left out: it needs "
                                + known.policy().platform().visibility().lackedBy(limit),
                        null));
        return counters.readIfPossible(Stream.concat(
                        CounterRef.of(callers, limits, given, counters.interventionsFor(given), known).stream(),
                        leftOut)
                .toList());
    }

    /** The first chain that does not admit the request decides. */
    Forecast forecast(Caller caller) {
        List<Charge> paid = new ArrayList<>();
        List<LimitStatus> read = new ArrayList<>();
        for (LimitChain chain : chains) {
            Plan plan = admission(chain, paid).plan(whole, caller);
            Decision decision =
                    counters.decide(plan, charge -> CounterRef.isKnown(charge.limit(), given, plan.caller()));
            if (!(decision instanceof Decision.Admitted)) {
                return new Forecast(caller, decision, List.of());
            }
            paid.addAll(plan.charges());
            read.addAll(decision.statuses());
        }
        List<Charge> checked = read.stream().map(LimitStatus::charge).toList();
        return new Forecast(
                caller,
                new Decision.Admitted(read),
                paid.stream()
                        .map(Charge::limit)
                        .filter(limit -> limit.quota().canRefuse() && !Charge.includes(checked, limit))
                        .toList());
    }

    private Admission admission(LimitChain chain, List<Charge> paid) {
        return new Admission(
                known.policy(),
                counters.interventionsFor(given),
                chain,
                known.now(),
                limit -> Charge.includes(paid, limit));
    }
}
