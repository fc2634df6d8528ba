package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.RateSyntax;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.policy.load.TestCase.Outcome;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.internal.request.ActionCall;
import dev.sluice.internal.request.Addresses;
import inet.ipaddr.IPAddress;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads one step of a test case, and checks the names in it against the policy. */
record StepReader(Problems problems, Policy policy) {

    /** A case may have these too, for all of its steps. */
    static final List<String> OF_A_REQUEST = List.of(
            "send",
            "ip",
            "tenant",
            "plan",
            "team",
            "key",
            "user",
            "limits",
            "headers",
            "body",
            "bytes",
            "model",
            "tool",
            "status",
            "takes",
            "input-tokens",
            "output-tokens",
            "cost",
            "reported-cost",
            "reported-retry-after");

    private static final List<String> FIELDS = Stream.concat(
                    OF_A_REQUEST.stream(),
                    Stream.of("wait", "times", "every", "expect", "refused-by", "retry-after", "waited", "remaining"))
            .toList();
    private static final Pattern REQUEST = Pattern.compile("(\\p{Alpha}+) (/\\S*)");
    private static final IPAddress USUAL_ADDRESS = Addresses.range("203.0.113.1");
    private static final long MAX_TIMES = 2_000_000;
    private static final long MAX_STEP = 10 * TimeUnit.MICROSECONDS.convert(Period.MAX_LENGTH);

    private record Line(
            String method, String target, @Nullable ActionCall action) {}

    /** Null if it has an error. */
    TestCase.@Nullable Step read(Value written, Fields ofTheCase) {
        int errors = problems.errorCount();
        Fields own = problems.fields(written, FIELDS, "a step, such as {send: GET /, expect: admitted}");
        if (own == null) {
            return null;
        }
        Fields fields = own.over(ofTheCase);
        long times = requireNonNullElse(problems.read(fields.get("times"), RateSyntax::positiveCount), 1L);
        long every = micros(fields, "every");
        if (times > MAX_TIMES || (double) times * every > MAX_STEP) {
            problems.error(own.location(), "expected at most " + MAX_TIMES + " requests in a step, within ten years");
        }
        TestCase.Sent request = request(fields, ofTheCase);
        TestCase.Step step = request == null
                ? null
                : new TestCase.Step(
                        own.location().origin(),
                        micros(fields, "wait"),
                        times,
                        every,
                        request,
                        answer(fields),
                        expectation(fields, times));
        return problems.errorCount() > errors ? null : step;
    }

    private TestCase.@Nullable Sent request(Fields fields, Fields ofTheCase) {
        Long cost = problems.read(fields.get("cost"), RateSyntax::positiveCount);
        Line line = problems.read(
                problems.required(fields, "send", "a request such as GET /api/items"), text -> lineOf(text, cost));
        if (line != null && line.action() == null) {
            problems.forbid(
                    fields,
                    "cost",
                    "only an action states its cost; for what the upstream reports, write reported-cost");
        }
        Map<String, String> body = merged("body", fields, ofTheCase);
        String model =
                requireNonNullElse(problems.read(fields.get("model"), text -> text), body.getOrDefault("model", ""));
        return line == null
                ? null
                : new TestCase.Sent(
                        line.method(),
                        line.target(),
                        requireNonNullElse(problems.read(fields.get("ip"), StepReader::address), USUAL_ADDRESS),
                        new CallerReader(problems, policy).read(fields),
                        merged("headers", fields, ofTheCase),
                        body,
                        count(fields, "bytes"),
                        model.isEmpty() ? null : model.toLowerCase(Locale.ROOT),
                        problems.readEach(fields.get("tool"), text -> text.toLowerCase(Locale.ROOT)),
                        line.action());
    }

    private TestCase.Answer answer(Fields fields) {
        return new TestCase.Answer(
                requireNonNullElse(problems.read(fields.get("status"), StepReader::status), 200),
                micros(fields, "takes"),
                TokenUsage.of(count(fields, "input-tokens"), count(fields, "output-tokens")),
                problems.read(fields.get("reported-cost"), RateSyntax::count),
                seconds(fields, "reported-retry-after"));
    }

    private TestCase.Expectation expectation(Fields fields, long times) {
        Map<Outcome, Long> outcomes = new EnumMap<>(Outcome.class);
        Value expect = problems.required(
                fields,
                "expect",
                "admitted, refused or rejected; or how many of each, as in {admitted: 5, refused: 1}");
        if (expect instanceof Fields counts) {
            counts.entries()
                    .forEach((name, count) -> problems.readEach(
                                    new Value.Text(count.location(), name), StepReader::outcome)
                            .forEach(outcome -> outcomes.put(outcome, count(counts, name))));
            if (outcomes.values().stream().mapToLong(Long::longValue).sum() != times) {
                problems.error(expect.location(), "these have to add up to the step's times, which is " + times);
            }
            outcomes.values().removeIf(count -> count == 0);
        } else {
            Stream.ofNullable(problems.read(expect, StepReader::outcome))
                    .forEach(outcome -> outcomes.put(outcome, times));
        }
        Map<String, Long> remaining = new LinkedHashMap<>();
        problems.entries(fields.get("remaining"), "what is left by the limit's name, as in {hourly: 59}")
                .forEach((name, left) -> problems.readEach(new Value.Text(left.location(), name), this::limit)
                        .forEach(limit ->
                                remaining.put(limit, requireNonNullElse(problems.read(left, StepReader::amount), 0L))));
        Value refusedBy = fields.get("refused-by");
        if (refusedBy != null && Problems.items(refusedBy).isEmpty()) {
            problems.error(refusedBy.location(), "expected a limit's name, found nothing");
        }
        return new TestCase.Expectation(
                outcomes,
                problems.readEach(refusedBy == null ? null : refusedBy.splitAtCommas(), this::limit),
                seconds(fields, "retry-after"),
                seconds(fields, "waited"),
                remaining);
    }

    /** The case's values, and the step's over them. */
    private Map<String, String> merged(String name, Fields step, Fields ofTheCase) {
        Map<String, String> texts = texts(ofTheCase.get(name), "");
        if (!Objects.equals(step.get(name), ofTheCase.get(name))) {
            texts.putAll(texts(step.get(name), ""));
        }
        return texts;
    }

    /** A mapping's texts by their names in lower case. Those of a mapping inside it have dotted names. */
    private Map<String, String> texts(@Nullable Value mapping, String prefix) {
        Map<String, String> texts = new HashMap<>();
        problems.entries(mapping, "values by name, as in {username: ana}").forEach((name, value) -> {
            String path = prefix + name.toLowerCase(Locale.ROOT);
            if (value instanceof Fields) {
                texts.putAll(texts(value, path + "."));
            } else {
                texts.put(path, requireNonNullElse(problems.read(value, text -> text), ""));
            }
        });
        return texts;
    }

    private long micros(Fields fields, String name) {
        return requireNonNullElse(
                problems.read(
                        fields.get(name), text -> RateSyntax.duration(text).micros()),
                0L);
    }

    /** A length of time, rounded up; null if the field is absent. */
    private @Nullable Long seconds(Fields fields, String name) {
        return problems.read(
                fields.get(name),
                text -> RateSyntax.isNoTime(text)
                        ? 0
                        : Division.up(RateSyntax.duration(text).micros(), 1_000_000));
    }

    private long count(Fields fields, String name) {
        return requireNonNullElse(problems.read(fields.get(name), RateSyntax::count), 0L);
    }

    private String limit(String name) {
        return policy.allLimits()
                .map(Limit::name)
                .filter(name::equalsIgnoreCase)
                .findAny()
                .orElseThrow(() -> new IllegalArgumentException("unknown limit; "
                        + Phrases.suggestion(
                                name,
                                policy.allLimits().map(Limit::name).distinct().toList())));
    }

    private static Outcome outcome(String text) {
        return Syntax.choice(text, Outcome.values());
    }

    private static long amount(String text) {
        return RateSyntax.currencyOf(text) == null ? RateSyntax.count(text) : RateSyntax.amount(text);
    }

    private Line lineOf(String text, @Nullable Long cost) {
        String name = ActionCall.nameIn(text);
        if (name != null) {
            ActionCall action = new ActionCall(policy.knownAction(name), cost);
            return new Line(ActionCall.METHOD, action.path(), action);
        }
        Matcher line = REQUEST.matcher(text);
        if (!line.matches()) {
            throw new IllegalArgumentException("expected a method and a path, such as GET /api/items?page=2");
        }
        return new Line(EndpointSyntax.method(line.group(1)), line.group(2), null);
    }

    private static IPAddress address(String text) {
        IPAddress address = Addresses.hop(text);
        if (address == null) {
            throw new IllegalArgumentException("expected an address such as 203.0.113.7");
        }
        return address;
    }

    private static int status(String text) {
        if (!text.matches("[1-5]\\d\\d")) {
            throw new IllegalArgumentException("expected the upstream's status, from 100 to 599");
        }
        return Integer.parseInt(text);
    }
}
