package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Coverage;
import dev.sluice.internal.policy.Endpoint;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Addresses;
import inet.ipaddr.IPAddress;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads {@code match}, {@code except} and {@code exempt}. */
final class CoverageReader {

    private static final Pattern PLAN = Pattern.compile("(?i)plan ?: ?(.*)");

    private final Problems problems;
    private final @Nullable Set<String> plans;

    CoverageReader(Problems problems, @Nullable Set<String> plans) {
        this.problems = problems;
        this.plans = plans;
    }

    Coverage read(Fields fields, List<By> by) {
        Value matchValue = fields.get("match");
        List<Value> entries = Problems.items(matchValue);
        if (matchValue != null && entries.isEmpty()) {
            problems.error(matchValue.location(), "expected an endpoint such as POST /login, found nothing");
        }
        List<Endpoint> match = problems.readEach(matchValue, EndpointSyntax::parse);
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
        return new Coverage(
                match,
                problems.readEach(fields.get("except"), EndpointSyntax::parse),
                new AddressRanges(addresses),
                Set.copyOf(exemptPlans));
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
