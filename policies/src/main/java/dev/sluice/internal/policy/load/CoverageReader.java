package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Condition;
import dev.sluice.internal.policy.Coverage;
import dev.sluice.internal.policy.Endpoint;
import dev.sluice.internal.policy.Glob;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.internal.request.ActionCall;
import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Addresses;
import inet.ipaddr.IPAddress;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads {@code match}, {@code except}, {@code when} and {@code exempt}. */
record CoverageReader(Problems problems, @Nullable Set<String> plans) {

    private static final Pattern PLAN = Pattern.compile("(?i)plan ?: ?(.*)");

    Coverage read(Fields fields, List<By> by) {
        Value matchValue = fields.get("match");
        List<Value> entries = Problems.items(matchValue);
        if (matchValue != null && entries.isEmpty()) {
            problems.error(matchValue.location(), "expected an endpoint such as POST /login, found nothing");
        }
        List<Endpoint> match = entries.stream()
                .map(entry -> problems.read(withoutTheSpace(entry), CoverageReader::endpointOrAction))
                .filter(Objects::nonNull)
                .toList();
        if (match.size() == entries.size()) {
            checkPathVariables(requireNonNullElse(fields.get("by"), fields), by, match);
        }

        List<IPAddress> addresses = new ArrayList<>();
        Set<String> exemptPlans = new HashSet<>();
        Value exempt = fields.get("exempt");
        problems.readEach(exempt == null ? null : exempt.splitAtCommas(), text -> {
            Matcher plan = PLAN.matcher(text);
            return plan.matches() ? exemptPlans.add(plan(plan.group(1), plans)) : addresses.add(range(text));
        });
        List<Condition> when = new ArrayList<>(conditions(fields.get("when")));
        if (by.contains(new By(By.Kind.TOOL, ""))
                && when.stream().noneMatch(condition -> condition.kind() == Condition.Kind.TOOL)) {
            when.add(new Condition(Condition.Kind.TOOL, "", List.of(new Glob("*"))));
        }
        return new Coverage(
                match,
                problems.readEach(fields.get("except"), EndpointSyntax::parse),
                List.copyOf(when),
                new AddressRanges(addresses),
                Set.copyOf(exemptPlans));
    }

    /** To YAML, {@code action: sms} is a mapping. */
    private static Value withoutTheSpace(Value entry) {
        return entry instanceof Fields fields
                        && fields.entries().size() == 1
                        && fields.get("action") instanceof Value.Text name
                ? new Value.Text(entry.location(), ActionCall.PREFIX + name.text())
                : entry;
    }

    private static Endpoint endpointOrAction(String text) {
        String action = ActionCall.nameIn(text);
        return action == null ? EndpointSyntax.parse(text) : new Endpoint(new ActionCall(action, null));
    }

    /** Reads {@code when}. Among a route's arguments, Spring has made {@code a.0} of a list and {@code a.b} of a mapping. */
    private List<Condition> conditions(@Nullable Value when) {
        Map<String, List<Value>> patterns = new LinkedHashMap<>();
        problems.entries(when, "conditions, such as {model: big-*}").forEach((name, value) -> {
            Map<String, Value> nested = value instanceof Fields fields ? fields.entries() : Map.of("", value);
            nested.forEach((part, inner) -> {
                patterns.computeIfAbsent(
                                name.replaceFirst("[.\\[]\\d+$", "") + (part.isEmpty() ? "" : ":" + part),
                                unused -> new ArrayList<>())
                        .addAll(Problems.items(name.matches("model|tool|host") ? inner.splitAtCommas() : inner));
                if (Problems.items(inner).isEmpty()) {
                    problems.error(inner.location(), "expected a pattern or a list of them, found nothing");
                }
            });
        });
        if (when != null && patterns.isEmpty() && (when.isBlank() || when instanceof Fields)) {
            problems.error(when.location(), "expected conditions, such as {model: big-*}, found nothing");
        }
        if (when != null && patterns.values().stream().mapToInt(List::size).sum() > LimitReader.MAX_LIST_LENGTH) {
            problems.error(when.location(), "expected at most " + LimitReader.MAX_LIST_LENGTH + " patterns");
        }
        List<Condition> conditions = new ArrayList<>();
        patterns.forEach((name, values) -> {
            if (!values.isEmpty()) {
                SourceLocation location = values.get(0).location();
                List<Glob> globs = problems.readEach(new Value.Items(location, values), Glob::new);
                conditions.addAll(problems.readEach(new Value.Text(location, name), text -> condition(text, globs)));
            }
        });
        return List.copyOf(conditions);
    }

    private static Condition condition(String text, List<Glob> patterns) {
        String[] parts = text.split(" ?[:.\\[] ?", 2);
        Condition.Kind kind = Syntax.choice(parts[0], Condition.Kind.values());
        if (kind.isNamed() != (parts.length == 2)) {
            throw new IllegalArgumentException(kind.isNamed() ? "expected " + kind + ":NAME" : "expected just " + kind);
        }
        String name = switch (kind) {
            case MODEL, TOOL, HOST -> "";
            case HEADER -> Syntax.headerName(parts[1]);
            case QUERY -> parts[1];
            case BODY -> Syntax.dottedPath(parts[1]);
        };
        return new Condition(kind, name, patterns);
    }

    /** A plan's name in lower case, checked against the known ones if there are any to check against. */
    static String plan(String text, @Nullable Set<String> known) {
        String name = Syntax.name(text).toLowerCase(Locale.ROOT);
        if (known != null && !known.contains(name)) {
            throw new IllegalArgumentException("unknown plan; " + Phrases.suggestion(name, known));
        }
        return name;
    }

    private static IPAddress range(String text) {
        try {
            return Addresses.range(text);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(e.getMessage() + ", or plan:NAME", e);
        }
    }

    private void checkPathVariables(Value written, List<By> by, List<Endpoint> match) {
        for (By part : by) {
            Pattern variable = Pattern.compile("\\{\\*?" + Pattern.quote(part.name()) + "[:}]");
            if (part.kind() == By.Kind.PATH
                    && match.stream()
                            .noneMatch(endpoint ->
                                    variable.matcher(endpoint.pattern()).find())) {
                problems.error(
                        written.location(),
                        Phrases.quoted(part.toString()) + ": expected {" + Phrases.shortened(part.name())
                                + "} in this limit's match");
            }
        }
    }
}
