package dev.sluice.cli.test;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.simulation.SimulatedLimiter;
import dev.sluice.internal.admission.Admission;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.TestCase;
import dev.sluice.internal.policy.load.TestCase.Outcome;
import dev.sluice.internal.response.Waits;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Runs one case, as on a route with the three filters. */
final class CaseRunner {

    /** The first step of a case that did not go as expected. */
    record Failure(String file, int line, String name, String message) {

        @Override
        public String toString() {
            return Phrases.printable(new Origin(file, line) + ": " + name + ": " + message);
        }
    }

    /** What has become of a step's requests. */
    private static final class Tally {
        private final TestCase.Step step;
        private final Map<Outcome, Long> outcomes = new EnumMap<>(Outcome.class);
        private String surprise = "";
        private SimulatedLimiter.@Nullable Decided last;

        Tally(TestCase.Step step) {
            this.step = step;
        }

        void add(long number, SimulatedLimiter.Decided decided) {
            Outcome outcome = outcomeOf(decided.decision());
            if (outcomes.merge(outcome, 1L, Long::sum)
                            > step.expected().outcomes().getOrDefault(outcome, 0L)
                    && surprise.isEmpty()) {
                surprise = " Request " + number + " was " + describe(decided.decision());
            }
            last = number == step.times() ? decided : last;
        }
    }

    private final Policy policy;
    private final SimulatedLimiter limiter = new SimulatedLimiter(0.5);
    private long time;

    private CaseRunner(Policy policy, Instant start) {
        this.policy = policy;
        this.time = ChronoUnit.MICROS.between(Instant.EPOCH, start);
    }

    static Optional<Failure> run(TestCase test, Policy policy) {
        CaseRunner runner = new CaseRunner(policy, test.start());
        for (TestCase.Step step : test.steps()) {
            String message = runner.run(step);
            if (message != null) {
                return Optional.of(
                        new Failure(step.origin().file(), step.origin().line(), test.name(), message));
            }
        }
        return Optional.empty();
    }

    /** What went wrong; null if nothing did. */
    private @Nullable String run(TestCase.Step step) {
        Tally tally = new Tally(step);
        for (long number = 1; number <= step.times(); number++) {
            time += number == 1 ? step.pause() : step.every();
            send(new ScriptedRequest(step, number), tally);
        }
        limiter.moveToTheLastDecision();
        time = Math.max(time, TimeSource.microsOf(limiter.now()));
        if (limiter.dropped() > 0) {
            return "the heap cannot hold all of its counters; give Java a larger one with -Xmx";
        }
        return tally.surprise.isEmpty()
                ? checkTheLast(step.expected(), requireNonNull(tally.last))
                : "expected " + describe(step.expected().outcomes()) + ", found " + describe(tally.outcomes) + "."
                        + tally.surprise;
    }

    private void send(ScriptedRequest request, Tally tally) {
        limiter.moveTo(time);
        Caller caller = request.step().request().callers().apply(limiter.now());
        limiter.decide(
                policy,
                request,
                () -> new Admission(policy, Interventions.NONE, LimitChain.WHOLE_POLICY, limiter.now(), limit -> false)
                        .plan(request, caller),
                decided -> {
                    Decision decision = decided.decision();
                    if (decision instanceof Decision.Admitted admitted) {
                        long micros =
                                admitted.delayMicros() + request.step().answer().micros();
                        limiter.settle(decision, micros, charge -> request.trueCost(charge, true));
                        limiter.answer(decision, micros, request.response());
                    } else {
                        limiter.settle(decision, 0, charge -> request.trueCost(charge, false));
                    }
                    tally.add(request.number(), decided);
                });
    }

    private static @Nullable String checkTheLast(TestCase.Expectation expected, SimulatedLimiter.Decided decided) {
        Decision last = decided.decision();
        long waited = Waits.seconds(decided.waitedMicros());
        if (expected.waitedSeconds() != null && expected.waitedSeconds() != waited) {
            return "expected the last request to wait " + expected.waitedSeconds() + "s, but it waited " + waited + "s";
        }
        for (String name : expected.refusedBy()) {
            if (statusOf(name, last).filter(LimitStatus::refuses).isEmpty()) {
                return "expected a refusal by " + name + ", but the last request was " + describe(last);
            }
        }
        Long wait = expected.retryAfterSeconds();
        if (wait != null && !(last instanceof Decision.Refused refused && waitOf(refused) == wait)) {
            return "expected a wait of " + wait + "s, but the last request was " + describe(last);
        }
        for (Map.Entry<String, Long> left : expected.remaining().entrySet()) {
            LimitStatus status = statusOf(left.getKey(), last).orElse(null);
            if (status == null) {
                return "the limit " + left.getKey() + " does not cover the last request";
            }
            if (status.reading().remaining() != left.getValue()) {
                Cost cost = status.limit().cost();
                return "expected " + cost.inWords(left.getValue()) + " to remain of " + left.getKey() + ", found "
                        + cost.inWords(status.reading().remaining());
            }
        }
        return null;
    }

    private static Optional<LimitStatus> statusOf(String limit, Decision decision) {
        return decision.statuses().stream()
                .filter(status -> status.limit().name().equalsIgnoreCase(limit))
                .findAny();
    }

    private static long waitOf(Decision.Refused refused) {
        return Waits.seconds(refused.binding().reading().waitMicros());
    }

    private static Outcome outcomeOf(Decision decision) {
        return decision instanceof Decision.Admitted
                ? Outcome.ADMITTED
                : decision instanceof Decision.Refused ? Outcome.REFUSED : Outcome.REJECTED;
    }

    private static String describe(Decision decision) {
        if (decision instanceof Decision.Refused refused) {
            return "refused by "
                    + Phrases.listed(refused.violated().stream()
                            .map(status -> status.limit().name())
                            .toList())
                    + (refused.binding().needsCredit()
                            ? ", for want of credit."
                            : ", with a wait of " + waitOf(refused) + "s.");
        }
        return decision instanceof Decision.Rejected rejected
                ? "rejected with a " + rejected.rejection().status() + ": "
                        + rejected.rejection().detail()
                : "admitted.";
    }

    private static String describe(Map<Outcome, Long> outcomes) {
        return outcomes.entrySet().stream()
                .map(count -> count.getValue() + " " + count.getKey())
                .collect(Collectors.joining(" and "));
    }
}
