package dev.sluice.cli.replay;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.accesslog.Entry;
import dev.sluice.cli.accesslog.Entry.Passage;
import dev.sluice.cli.accesslog.Format;
import dev.sluice.cli.simulation.SimulatedLimiter;
import dev.sluice.internal.admission.Admission;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.request.Caller;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Decides each request of a log under one policy, as the gateway would have. */
final class Simulator {

    /** The rejection of a request that the gateway could not count. The log does not say why. */
    private static final Rejection AS_LOGGED = new Rejection(400, "");

    /** One limit's figures. Plans' limits of one name are apart. */
    static final class Score {
        long requests;
        long refused;

        final Map<Format, Boolean> judged = new HashMap<>();
    }

    /**
     * What became of a request.
     *
     * @param refusedBy the limit with the longest wait, if any refused
     * @param rejected whether it got another 4xx from the gateway
     */
    record Outcome(@Nullable Limit refusedBy, boolean rejected) {}

    private final Policy policy;
    private final LogCapabilities capabilities;
    private final IdentityHashMap<Limit, Score> scores = new IdentityHashMap<>();
    private final Map<List<Layer>, LimitChain> chains = new HashMap<>();
    private final SimulatedLimiter limiter;

    Simulator(Policy policy, boolean allAnonymous, double shareOfTheHeap) {
        this.limiter = new SimulatedLimiter(shareOfTheHeap);
        this.policy = policy;
        this.capabilities = new LogCapabilities(policy, allAnonymous);
    }

    Policy policy() {
        return policy;
    }

    LogCapabilities capabilities() {
        return capabilities;
    }

    IdentityHashMap<Limit, Score> scores() {
        return scores;
    }

    long droppedCounters() {
        return limiter.dropped();
    }

    Outcome decide(LoggedRequest request) {
        Entry entry = request.entry();
        limiter.moveTo(entry.time());
        if (entry.layers().isEmpty() && entry.passage() != Passage.TURNED_AWAY) {
            return new Outcome(null, false);
        }
        LimitChain chain =
                chains.computeIfAbsent(entry.layers(), layers -> LimitChain.of(Set.copyOf(layers), List.of()));
        Admission admission = new Admission(
                policy,
                Interventions.NONE,
                capabilities.knowsCallers(entry.format()) ? chain : chain.withoutKeyCheck(),
                limiter.now(),
                limit -> !canSimulate(limit, entry.format()));
        Caller caller = policy.enrol(entry.caller());
        Plan plan = entry.passage() == Passage.TURNED_AWAY
                ? admission.reject(request, caller, AS_LOGGED)
                : admission.plan(request, caller);
        Decision decision = limiter.decide(plan, request);
        decision.statuses().forEach(this::score);
        if (decision instanceof Decision.Refused refused) {
            return new Outcome(refused.binding().limit(), false);
        }
        boolean admitted = decision instanceof Decision.Admitted;
        limiter.settle(decision, entry.durationMicros(), charge -> trueCost(charge, entry, admitted));
        return new Outcome(null, !admitted);
    }

    private boolean canSimulate(Limit limit, Format format) {
        return scores.computeIfAbsent(limit, unused -> new Score())
                .judged
                .computeIfAbsent(format, unused -> capabilities.lacking(limit, format) == null);
    }

    private void score(LimitStatus status) {
        Score score = requireNonNull(scores.get(status.limit()));
        score.requests++;
        score.refused += status.reading().isExceeded() ? 1 : 0;
    }

    private static long trueCost(Charge charge, Entry entry, boolean admitted) {
        if (admitted && entry.passage() == Passage.SHED) {
            return 0;
        }
        boolean completed = entry.status() != RequestOutcome.CLIENT_LEFT;
        return !RequestOutcome.canChange(charge)
                ? charge.cost()
                : new RequestOutcome(
                                admitted
                                        ? new RequestOutcome.Response(entry.status(), name -> List.of(), completed)
                                        : null,
                                new RequestOutcome.End(
                                        completed, entry.durationMicros(), entry.requestBytes(), admitted),
                                entry.usage())
                        .costOf(charge);
    }
}
