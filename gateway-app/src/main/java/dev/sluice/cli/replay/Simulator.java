package dev.sluice.cli.replay;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.accesslog.Entry;
import dev.sluice.cli.accesslog.Entry.Passage;
import dev.sluice.cli.accesslog.Format;
import dev.sluice.internal.admission.Admission;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Decides each request of a log under one policy, as the gateway would have. */
final class Simulator {
    private static final int FIRST_SWEEP = 50_000;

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

    private record Due(long time, Operation.Adjust adjustment) {}

    private final Policy policy;
    private final LogCapabilities capabilities;
    private final IdentityHashMap<Limit, Score> scores = new IdentityHashMap<>();
    private final Map<List<Layer>, LimitChain> chains = new HashMap<>();
    private final Map<Counter, CounterState> counters = new HashMap<>();
    private final PriorityQueue<Due> adjustments = new PriorityQueue<>(Comparator.comparingLong(Due::time));
    private long now;
    private final MemoryStore store = new MemoryStore(counters, () -> now);
    private int nextSweep = FIRST_SWEEP;

    Simulator(Policy policy, boolean allAnonymous) {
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

    Outcome decide(LoggedRequest request) {
        Entry entry = request.entry();
        moveClock(entry.time());
        if (entry.layers().isEmpty() && entry.passage() != Passage.TURNED_AWAY) {
            return new Outcome(null, false);
        }
        LimitChain chain =
                chains.computeIfAbsent(entry.layers(), layers -> LimitChain.of(Set.copyOf(layers), List.of()));
        Admission admission = new Admission(
                policy,
                Interventions.NONE,
                capabilities.knowsCallers(entry.format()) ? chain : chain.withoutKeyCheck(),
                Instant.EPOCH.plus(now, ChronoUnit.MICROS),
                limit -> !canSimulate(limit, entry.format()));
        Caller caller = policy.enrol(entry.caller());
        Plan plan = entry.passage() == Passage.TURNED_AWAY
                ? admission.reject(request, caller, AS_LOGGED)
                : admission.plan(request, caller);
        List<LimitStatus> statuses = take(plan);
        Plan less = LimitStatus.anyRefuses(statuses) ? plan.withLess(statuses, request) : null;
        Decision decision = plan.decide(less == null ? statuses : take(less));
        decision.statuses().forEach(this::score);
        if (decision instanceof Decision.Refused refused) {
            return new Outcome(refused.binding().limit(), false);
        }
        boolean admitted = decision instanceof Decision.Admitted;
        for (LimitStatus status : decision.statuses()) {
            if (!status.reading().isExceeded()
                    && (RequestOutcome.canChange(status.charge()) || entry.passage() == Passage.SHED)) {
                settleLater(status.charge(), entry, admitted);
            }
        }
        return new Outcome(null, !admitted);
    }

    private List<LimitStatus> take(Plan plan) {
        return LimitStatus.of(
                plan.charges(), store.runNow(new Operation.Take(plan.charges())).readings(), now);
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

    /** Queues what the gateway's permit would have done by the end of the request. */
    private void settleLater(Charge charge, Entry entry, boolean admitted) {
        long end = now + entry.durationMicros();
        long chargedAt = now;
        if (charge.quota().isInFlight()) {
            long renewal = TimeUnit.MICROSECONDS.convert(Quota.LEASE) - 1;
            for (; chargedAt + renewal < end; chargedAt += renewal) {
                adjustments.add(new Due(chargedAt + renewal, Operation.Adjust.renewing(charge, chargedAt)));
            }
        }
        boolean completed = entry.status() != RequestOutcome.CLIENT_LEFT;
        long cost = admitted && entry.passage() == Passage.SHED
                ? 0
                : new RequestOutcome(
                                admitted
                                        ? new RequestOutcome.Response(entry.status(), name -> List.of(), completed)
                                        : null,
                                new RequestOutcome.End(
                                        completed, entry.durationMicros(), entry.requestBytes(), admitted),
                                entry.usage())
                        .costOf(charge);
        if (cost != charge.cost()) {
            adjustments.add(new Due(end, Operation.Adjust.settling(charge, chargedAt, charge.cost(), cost)));
        }
    }

    /** Counters that have their quota back are dropped, so memory follows the clients that are active. */
    private void moveClock(long time) {
        while (!adjustments.isEmpty() && adjustments.element().time() <= time) {
            Due due = adjustments.remove();
            now = due.time();
            store.runNow(due.adjustment());
        }
        now = time;
        if (counters.size() > nextSweep) {
            counters.values().removeIf(state -> state.resetTime() <= now);
            nextSweep = Math.max(FIRST_SWEEP, counters.size() * 3 / 2);
        }
    }
}
