package dev.sluice.internal.admin;

import static java.util.stream.Collectors.joining;

import dev.sluice.internal.admin.Explainer.Forecast;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.response.Waits;
import dev.sluice.request.Caller;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/**
 * What would become of a request now.
 *
 * @param teams those of the callers that were tried
 * @param keys the ids of the keys that were tried
 * @param status what the gateway would answer; 200 if the request would go on, as far as is known
 */
public record Explanation(
        @Nullable String route,
        @Nullable String tenant,
        String plan,
        List<String> teams,
        List<String> keys,
        @Nullable String address,
        List<CounterView> limits,
        int status,
        String verdict) {
    public static final String ARGUMENTS =
            CallerArguments.ARGUMENTS + " method path header route action cost input-tokens output-tokens model";

    private record Answer(int status, String verdict) {}

    /** Explains without a gateway: under the three filters, and with no figures. */
    public static Explanation offline(Arguments arguments, CallerArguments callerArguments) {
        return of(
                arguments.allow(ARGUMENTS),
                callerArguments,
                new Counters(null, Interventions.NONE, FailureMode.LOCAL, callerArguments.now()),
                null,
                List.of(LimitChain.WHOLE_POLICY));
    }

    static Explanation of(
            Arguments arguments,
            CallerArguments callerArguments,
            Counters counters,
            @Nullable String route,
            List<LimitChain> chains) {
        if (arguments.has("action")) {
            callerArguments.checkAction(arguments);
        } else if (Stream.of("cost", "input-tokens", "output-tokens", "model").anyMatch(arguments::has)) {
            throw AdminException.wrongUsage(
                    "Only an action has a cost or tokens of its own, as in: explain action:sms --cost 40");
        }
        Explainer explainer = new Explainer(arguments, callerArguments, counters, chains);
        List<Caller> callers = callerArguments.callers(arguments);
        ClientAddress address = callerArguments.address(arguments);
        // The counters are read first and all at once. The forecasts then use those readings.
        List<CounterView> limits = explainer.counters(callers);
        boolean callsATool = !new SyntheticRequest(arguments, address).tools().isEmpty();
        Answer answer = chains.isEmpty()
                ? new Answer(200, "Admitted: the route has no Sluice filter")
                : answerTo(callers.stream().map(explainer::forecast).toList());
        return new Explanation(
                route,
                callers.get(0).tenant(),
                callers.get(0).plan(),
                callers.stream()
                        .map(Caller::team)
                        .filter(Objects::nonNull)
                        .distinct()
                        .toList(),
                callers.stream().map(Caller::key).filter(Objects::nonNull).toList(),
                address == null ? null : address.network(),
                limits,
                answer.status(),
                answer.verdict()
                        + (callsATool && answer.verdict().startsWith("Refused")
                                ? ". A limit's refusal reaches the client as a tool error, with status 200"
                                : ""));
    }

    /** One answer for all of a tenant's keys: the worst that any of them would get. */
    private static Answer answerTo(List<Forecast> forecasts) {
        List<Forecast> unblocked = forecasts.stream()
                .filter(forecast -> !(forecast.decision() instanceof Decision.Blocked))
                .toList();
        if (unblocked.size() < forecasts.size()) {
            String blocks = decisions(forecasts, Decision.Blocked.class)
                    .map(Decision.Blocked::block)
                    .map(block -> "the " + block.inWords() + " until " + block.until() + " (" + block.id() + ")")
                    .distinct()
                    .collect(joining(", and by "));
            return new Answer(
                    429,
                    "Refused by " + blocks
                            + (unblocked.isEmpty()
                                    ? ""
                                    : ". With another key: "
                                            + answerTo(unblocked).verdict()));
        }
        return decisions(forecasts, Decision.Unavailable.class)
                .findFirst()
                .map(unavailable -> new Answer(503, "Unavailable: " + unavailable.why()))
                .or(() -> refusal(forecasts))
                .or(() -> decisions(forecasts, Decision.Rejected.class)
                        .findFirst()
                        .map(rejected -> rejection(rejected.rejection())))
                .orElseGet(() -> admission(forecasts));
    }

    private static Optional<Answer> refusal(List<Forecast> forecasts) {
        Map<String, String> waits = new LinkedHashMap<>();
        for (Forecast forecast : forecasts) {
            if (forecast.decision() instanceof Decision.Refused refused) {
                refused.violated()
                        .forEach(status -> waits.putIfAbsent(
                                CounterView.title(
                                        status.limit().name(),
                                        status.limit().teamOf(forecast.caller()),
                                        status.limit().keyOf(forecast.caller())),
                                status.needsCredit()
                                        ? " until more is granted"
                                        : !status.charge().canEverFit()
                                                ? ", which it can never fit"
                                                : (status.isHeldBack() ? ", which is paused," : "") + " for "
                                                        + Phrases.duration(Waits.seconds(
                                                                status.reading().waitMicros()))));
            }
        }
        boolean onlyWaits = decisions(forecasts, Decision.Refused.class)
                .flatMap(refused -> refused.violated().stream())
                .allMatch(status -> status.charge().canEverFit()
                        && status.mayBeOverWithin(status.limit().waitMicros()));
        return waits.entrySet().stream()
                .map(wait -> wait.getKey() + wait.getValue())
                .reduce((first, next) -> first + ", and by " + next)
                .map(limits -> onlyWaits
                        ? new Answer(
                                200,
                                "Admitted after a wait. It is held by " + limits
                                        + ", and longer if others wait ahead of it")
                        : new Answer(
                                decisions(forecasts, Decision.Refused.class)
                                        .findFirst()
                                        .orElseThrow()
                                        .binding()
                                        .limit()
                                        .wording()
                                        .status(),
                                "Refused by " + limits));
    }

    private static Answer rejection(Rejection why) {
        return new Answer(
                why.status(),
                "Rejected: "
                        + (why.equals(Rejection.NO_KEY)
                                ? "it needs a known key"
                                : StringUtils.uncapitalize(why.detail())));
    }

    private static Answer admission(List<Forecast> forecasts) {
        List<String> unread = forecasts.stream()
                .flatMap(forecast -> forecast.unread().stream())
                .map(Limit::name)
                .distinct()
                .toList();
        return new Answer(
                200, unread.isEmpty() ? "Admitted" : "Admitted, if there is quota left in " + Phrases.listed(unread));
    }

    private static <D extends Decision> Stream<D> decisions(List<Forecast> forecasts, Class<D> kind) {
        return forecasts.stream()
                .map(Forecast::decision)
                .filter(kind::isInstance)
                .map(kind::cast);
    }
}
