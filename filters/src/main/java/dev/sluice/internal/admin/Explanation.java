package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.Phrases;
import dev.sluice.internal.request.Request;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * What would become of a request now.
 *
 * @param keys the ids of the keys that were tried
 * @param status what the gateway would answer; 200 if the request would go on, as far as is known
 */
public record Explanation(
        @Nullable String route,
        @Nullable String tenant,
        String plan,
        List<String> keys,
        @Nullable String address,
        List<CounterView> limits,
        int status,
        String verdict) {
    public static final String ARGUMENTS = CallerArguments.ARGUMENTS + " method path header route";

    private record Answer(int status, String verdict) {}

    /** Without a gateway: under the three filters, and with no figures. */
    public static Explanation offline(Arguments arguments, CallerArguments callerArguments) {
        return of(
                arguments.allow(ARGUMENTS),
                callerArguments,
                new Counters(inspection -> Mono.empty(), Interventions.NONE, FailureMode.LOCAL),
                null,
                List.of(LimitChain.WHOLE_POLICY));
    }

    static Explanation of(
            Arguments arguments,
            CallerArguments callerArguments,
            Counters counters,
            @Nullable String route,
            List<LimitChain> chains) {
        SyntheticRequest request = new SyntheticRequest(arguments, callerArguments.address(arguments));
        List<Caller> callers = callerArguments.callers(arguments);
        Caller first = callers.get(0);
        List<CounterView> limits = counters.readIfPossible(CounterRef.of(
                callers,
                caller -> covering(chains, callerArguments.policy(), request, caller),
                request,
                counters.interventions(),
                callerArguments.policy()));

        Answer answer = new Answer(200, "Admitted: the route has no Sluice filter");
        if (!chains.isEmpty()) {
            boolean lacksAKey = chains.stream().anyMatch(chain -> chain.rejects(first, callerArguments.policy()));
            Answer unlessBlocked = request.path().isUnclear()
                    ? new Answer(400, "Rejected: servers disagree on where this path leads")
                    : lacksAKey ? new Answer(401, "Rejected: it needs a known key") : byLimits(limits);
            answer = byBlocks(
                    callers.stream()
                            .map(caller -> Optional.ofNullable(counters.interventions()
                                    .blockOn(request.givenAddress(), caller, callerArguments.policy())))
                            .toList(),
                    unlessBlocked);
        }
        return new Explanation(
                route,
                first.tenant(),
                first.plan(),
                callers.stream().map(Caller::key).filter(Objects::nonNull).toList(),
                request.hasAddress() ? request.address().network() : null,
                limits,
                answer.status(),
                answer.verdict());
    }

    private static List<Limit> covering(List<LimitChain> chains, Policy policy, Request request, Caller caller) {
        List<Limit> limits = new ArrayList<>();
        chains.forEach(chain ->
                Stream.of(Layer.values()).forEach(layer -> chain.addLimits(layer, policy, request, caller, limits)));
        return limits;
    }

    /** Takes any block on each key. */
    private static Answer byBlocks(List<Optional<Intervention>> blocks, Answer otherwise) {
        String refusals = blocks.stream()
                .flatMap(Optional::stream)
                .map(block -> "the " + block.inWords() + " until " + block.until() + " (" + block.id() + ")")
                .distinct()
                .collect(joining(", and by "));
        return refusals.isEmpty()
                ? otherwise
                : new Answer(
                        429,
                        "Refused by " + refusals
                                + (blocks.contains(Optional.<Intervention>empty())
                                        ? ". With another key: " + otherwise.verdict()
                                        : ""));
    }

    private static Answer byLimits(List<CounterView> limits) {
        if (limits.stream().anyMatch(Counters::failsClosed)) {
            return new Answer(503, "Unavailable: the store does not answer, and a limit fails closed");
        }
        String refusing = limits.stream()
                .filter(CounterView::refuses)
                .map(view -> view.title() + " for "
                        + Phrases.duration(requireNonNull(view.figures()).waitSeconds()))
                .collect(joining(", and by "));
        if (!refusing.isEmpty()) {
            return new Answer(429, "Refused by " + refusing);
        }
        List<String> unknown = limits.stream()
                .filter(view -> view.figures() == null && !view.shadow())
                .map(CounterView::limit)
                .distinct()
                .toList();
        return new Answer(
                200, unknown.isEmpty() ? "Admitted" : "Admitted, if there is quota left in " + Phrases.listed(unknown));
    }
}
