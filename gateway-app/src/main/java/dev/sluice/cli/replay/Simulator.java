package dev.sluice.cli.replay;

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
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.policy.Coverage;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.Policy;
import dev.sluice.request.Caller;
import java.util.Collection;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Decides each request of a log under one policy, as the gateway would have. */
final class Simulator {

    /** The rejection of a request that the gateway could not count. The log does not say why. */
    private static final Rejection AS_LOGGED = new Rejection(400, "");

    /** One limit's figures. */
    static final class Score {
        final Limit limit;
        long requests;
        long refused;

        Score(Limit limit) {
            this.limit = limit;
        }
    }

    /** Tells apart plans' limits of one name. A limit that follows a tenant's calendar is a new object for each request. Callers' own numbers share one row. */
    private record Row(Origin origin, String id, long count) {}

    /**
     * What became of a request.
     *
     * @param refusedBy the limit with the longest wait, if any refused
     * @param rejected whether it got another 4xx from the gateway
     */
    record Outcome(@Nullable Limit refusedBy, boolean rejected, long waitedMicros) {}

    /** What the requests of one format and the same layers meet: a chain, but for the limits that the format cannot judge. */
    private record Scope(Format format, List<Layer> layers, LimitChain chain, Predicate<Limit> leftOut) {
        boolean isFor(Entry entry) {
            return format.equals(entry.format()) && layers.equals(entry.layers());
        }
    }

    private final Policy policy;
    private final LogCapabilities capabilities;
    private final Map<Row, Score> scores = new HashMap<>();
    private final Map<List<Object>, Scope> scopes = new HashMap<>();
    private final SimulatedLimiter limiter;
    private @Nullable Scope latest;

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

    Collection<Score> scores() {
        return scores.values();
    }

    long droppedCounters() {
        return limiter.dropped();
    }

    /** Lets the requests that still wait have their turns. */
    void finish() {
        limiter.moveToTheLastDecision();
    }

    /** Decides at once or, if the request waits, while a later one is decided. */
    void decide(LoggedRequest request, Consumer<Outcome> whenDecided) {
        Entry entry = request.entry();
        limiter.moveTo(entry.time());
        if (entry.layers().isEmpty() && entry.passage() != Passage.TURNED_AWAY) {
            whenDecided.accept(new Outcome(null, false, 0));
            return;
        }
        if (latest == null || !latest.isFor(entry)) {
            latest = scopes.computeIfAbsent(List.of(entry.format(), entry.layers()), unused -> scopeOf(entry));
        }
        Scope scope = latest;
        Caller caller = policy.enrol(entry.caller());
        limiter.decide(
                policy,
                request,
                () -> {
                    Admission admission =
                            new Admission(policy, Interventions.NONE, scope.chain(), limiter.now(), scope.leftOut());
                    return entry.passage() == Passage.TURNED_AWAY
                            ? admission.reject(request, caller, AS_LOGGED)
                            : admission.plan(request, caller);
                },
                decided -> whenDecided.accept(outcomeOf(decided, entry)));
    }

    private Outcome outcomeOf(SimulatedLimiter.Decided decided, Entry entry) {
        Decision decision = decided.decision();
        decision.statuses().forEach(this::score);
        if (decision instanceof Decision.Refused refused) {
            return new Outcome(refused.binding().limit(), false, 0);
        }
        boolean admitted = decision instanceof Decision.Admitted;
        limiter.settle(decision, entry.durationMicros(), charge -> trueCost(charge, entry, admitted));
        return new Outcome(null, !admitted, decided.waitedMicros());
    }

    private Scope scopeOf(Entry entry) {
        Format format = entry.format();
        LimitChain chain = LimitChain.of(Set.copyOf(entry.layers()), List.of());
        // A limit with a caller's number or calendar is a new object each time, but keeps its coverage.
        IdentityHashMap<Coverage, Boolean> leftOut = new IdentityHashMap<>();
        return new Scope(
                format,
                entry.layers(),
                capabilities.knowsCallers(format) ? chain : chain.withoutKeyCheck(),
                limit -> leftOut.computeIfAbsent(
                        limit.coverage(), unused -> capabilities.lacking(limit, format) != null));
    }

    private void score(LimitStatus status) {
        Limit limit = status.limit();
        Score score = scores.computeIfAbsent(
                new Row(
                        limit.origin(),
                        limit.id(),
                        limit.origin().cameWithACaller() ? 0 : limit.quota().count()),
                unused -> new Score(limit));
        score.requests++;
        score.refused += status.reading().isExceeded() ? 1 : 0;
    }

    private static long trueCost(Charge charge, Entry entry, boolean admitted) {
        if ((admitted && entry.passage() == Passage.SHED) || charge.quota().isInFlight()) {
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
                                        completed, entry.durationMicros(), entry.requestBytes(), admitted, 0),
                                entry.usage())
                        .costOf(charge);
    }
}
