package dev.sluice.cli.admin;

import static java.util.stream.Collectors.joining;

import dev.sluice.cli.Table;
import dev.sluice.internal.admin.CounterView;
import dev.sluice.internal.policy.Phrases;
import java.math.BigDecimal;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Counters, as explain and usage show them. */
final class CounterRows {
    private CounterRows() {}

    static String of(List<CounterView> counters, boolean withTenants, boolean withOrigins) {
        Table table =
                new Table("TENANT", "LIMIT", "RULE", "BY", "MONTH", ">USED", ">LEFT", "ALL BACK IN", "FROM", "NOTE");
        for (CounterView view : counters) {
            CounterView.Figures figures = view.figures();
            table.row(
                    withTenants ? view.tenant() : null,
                    view.title(),
                    view.rule(),
                    view.subject() == null || !withTenants ? view.by() : view.subject(),
                    view.period(),
                    figures == null ? null : view.amount(figures.used()),
                    figures == null ? null : view.amount(figures.remaining()),
                    figures == null || figures.resetSeconds() == 0 ? null : Phrases.duration(figures.resetSeconds()),
                    withOrigins ? view.origin() : null,
                    noteOn(view));
        }
        return table.toString();
    }

    static @Nullable String blockOn(CounterView view) {
        return view.blockedBy() == null ? null : "BLOCKED; to end that: sluice lift " + view.blockedBy();
    }

    private static String noteOn(CounterView view) {
        BigDecimal overage = view.figures() == null ? null : view.figures().overage();
        return Stream.of(
                        view.refuses() ? "REFUSES" : null,
                        view.shadow() ? "shadow" : null,
                        view.soft() ? "soft" : null,
                        overage == null || overage.signum() == 0 ? null : view.amount(overage) + " over",
                        view.overriddenUntil() == null ? null : "overridden until " + view.overriddenUntil(),
                        view.note(),
                        blockOn(view))
                .filter(Objects::nonNull)
                .collect(joining("; "));
    }
}
