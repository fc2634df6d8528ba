package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.policy.load.Phrases;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Usage as CSV. */
final class UsageCsv {
    private static final Pattern FORMULA = Pattern.compile("^(?=\\s*[=+@-])");

    private UsageCsv() {}

    static String of(List<CounterView> counters) {
        return counters.stream()
                .map(UsageCsv::row)
                .collect(joining("", "tenant,plan,limit,key,period,used,capacity\r\n", ""));
    }

    private static String row(CounterView view) {
        return Stream.of(view.tenant(), view.plan(), view.limit(), view.key(), view.period())
                        .map(UsageCsv::text)
                        .collect(joining(","))
                + "," + requireNonNull(view.figures()).used() + "," + view.capacity() + "\r\n";
    }

    /** An apostrophe keeps a spreadsheet from running it, and quotes from splitting it at a semicolon. */
    private static String text(@Nullable String cell) {
        String safe =
                FORMULA.matcher(Phrases.printable(requireNonNullElse(cell, ""))).replaceFirst("'");
        return safe.matches("[\\w.-]*") ? safe : '"' + safe.replace("\"", "\"\"") + '"';
    }
}
