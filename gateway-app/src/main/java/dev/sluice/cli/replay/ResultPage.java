package dev.sluice.cli.replay;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.summingLong;

import dev.sluice.cli.Chart;
import dev.sluice.cli.Dates;
import dev.sluice.cli.Page;
import dev.sluice.cli.Table;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.policy.Phrases;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Lays out a replay's result. */
public record ResultPage(ReplayResult result, Page page, int mostRows) {
    /** So many clients are on the first screen. */
    private static final int FIRST_CLIENTS = 10;

    /** What a reader must not miss comes first: who is hurt, and what the figures leave out. */
    public String render(@Nullable Chart chart) {
        page.heading(1, "What this policy would have done");
        page.paragraph(totals() + worstHit());
        if (!result.notJudged().isEmpty()) {
            page.paragraph(notJudged());
        }
        if (!result.remarks().isEmpty()) {
            page.list(result.remarks());
        }
        if (result.against() != null) {
            comparison(result.against());
        }
        // A short page has one table of clients, which says when it is cut.
        int first = mostRows > FIRST_CLIENTS ? FIRST_CLIENTS : result.clients().size();
        clients("The worst-hit clients", result.clients().stream().limit(first).toList());
        unjudgedLimits();
        if (chart != null) {
            page.chart(chart);
        }
        limitsAndEndpoints();
        clients("More clients", result.clients().stream().skip(first).toList());
        page.heading(2, "The log");
        page.paragraph("The log covers " + Dates.span(result.from(), result.to()) + ". All times are in UTC.");
        result.readAs().forEach(example -> page.paragraph(example.toString()));
        return page.render();
    }

    public String totals() {
        if (result.limits().isEmpty() && !result.notJudged().isEmpty() && result.rejected() == 0) {
            return "Of " + Table.counted(result.requests(), "request") + ", none met a limit that this log can judge.";
        }
        return "Of " + Table.counted(result.requests(), "request") + ", "
                + (result.refused() == 0
                        ? "none would have been refused."
                        : Table.text(result.refused()) + " would have been refused ("
                                + Table.percent(result.refused(), result.requests()) + "), from "
                                + Table.counted(result.clientsRefused(), "client") + ".")
                + shadows()
                + (result.rejected() == 0
                        ? ""
                        : " Another " + Table.text(result.rejected()) + " would have got a 400 or a 401.")
                + (result.waited() == 0
                        ? ""
                        : " " + Table.counted(result.waited(), "request") + " would have waited, for up to "
                                + Phrases.duration(Division.up(result.longestWaitMs(), 1000)) + ".");
    }

    private String shadows() {
        Map<String, Long> refused = result.limits().stream()
                .filter(limit -> limit.shadow() && limit.refused() > 0)
                .collect(groupingBy(
                        ReplayResult.OfLimit::limit, LinkedHashMap::new, summingLong(ReplayResult.OfLimit::refused)));
        return refused.entrySet().stream()
                .map(limit -> " The shadow limit " + limit.getKey() + " would refuse " + Table.text(limit.getValue())
                        + " if it were enforced.")
                .collect(joining());
    }

    private String worstHit() {
        return result.clients().stream()
                .findFirst()
                .map(worst -> " The worst hit is " + worst.client() + ", with "
                        + Table.counted(worst.refused(), "refusal") + ".")
                .orElse("");
    }

    /** Plans have limits of one name. Each name is given with their number, so that the list adds up to the count. */
    private String notJudged() {
        Map<String, Long> byName = result.notJudged().stream()
                .map(row -> List.of(row.limit(), row.origin()))
                .distinct()
                .collect(groupingBy(limit -> limit.get(0), LinkedHashMap::new, counting()));
        return "That leaves out "
                + Table.counted(
                        byName.values().stream().mapToLong(Long::longValue).sum(), "limit")
                + (result.against() == null ? "" : " of the two policies") + " that this log cannot judge: "
                + byName.entrySet().stream()
                        .map(name ->
                                name.getKey() + (name.getValue() == 1 ? "" : " (" + name.getValue() + " of that name)"))
                        .collect(joining(", "))
                + ". The gateway may therefore refuse more.";
    }

    private void clients(String heading, List<ReplayResult.Client> clients) {
        section(
                heading,
                clients,
                new Table("CLIENT", ">REFUSED", "BY", "WHEN"),
                (table, row) -> table.row(
                        row.client(),
                        row.refused(),
                        Phrases.listed(row.limits()),
                        row.first() == null || row.last() == null ? null : Dates.span(row.first(), row.last())));
    }

    private void unjudgedLimits() {
        section(
                "Not judged",
                result.notJudged(),
                new Table("NOT JUDGED", "THE LOG HAS NO", "FROM"),
                (table, row) -> table.row(row.limit(), row.lacks(), row.origin()));
        if (result.notJudged().stream()
                .anyMatch(row -> Set.of("key", "tenant", "plan").contains(row.lacks()))) {
            page.paragraph(
                    "With --anonymous, every request counts as one without a key. Sluice's own access log has the keys' ids.");
        }
    }

    private void limitsAndEndpoints() {
        section(
                "By limit",
                result.limits(),
                new Table("LIMIT", "RULE", "ALGORITHM", ">REQUESTS", ">REFUSED", ">SHARE", "FROM"),
                (table, row) -> table.row(
                        row.limit() + (row.shadow() ? " (shadow)" : ""),
                        row.rule(),
                        row.algorithm(),
                        row.requests(),
                        row.refused(),
                        Table.percent(row.refused(), row.requests()),
                        row.origin()));
        section(
                "By endpoint",
                result.endpoints(),
                new Table("ENDPOINT", ">REQUESTS", ">REFUSED", ">SHARE"),
                (table, row) -> table.row(
                        row.endpoint(), row.requests(), row.refused(), Table.percent(row.refused(), row.requests())));
    }

    private void comparison(ReplayResult.Comparison against) {
        String other = "the policy in " + against.policy();
        page.heading(2, "Compared with " + other);
        if (!result.notJudged().isEmpty()) {
            page.paragraph(
                    "This compares only the limits that the log can judge, so a client may fare worse than it shows.");
        }
        List<String> findings =
                new ArrayList<>(List.of("This policy refuses " + Table.counted(result.refused(), "request") + ", and "
                        + other + " refuses " + Table.text(against.refused()) + "."));
        if (against.newlyRefused() > 0) {
            findings.add("This policy refuses " + Table.counted(against.newlyRefused(), "request") + " that " + other
                    + " admits. " + Table.counted(against.clientsNewlyRefused(), "client")
                    + " would be refused for the first time.");
        }
        if (against.relieved() > 0) {
            findings.add("This policy admits " + Table.counted(against.relieved(), "request") + " that " + other
                    + " refuses. " + Table.counted(against.clientsRelieved(), "client")
                    + " would no longer be refused at all.");
        }
        page.list(findings);
        BiConsumer<Table, ReplayResult.Client> change =
                (table, row) -> table.row(row.client(), row.refusedBefore(), row.refused());
        section("Worse off", against.worseOff(), new Table("WORSE OFF", ">BEFORE", ">NOW"), change);
        section("Better off", against.betterOff(), new Table("BETTER OFF", ">BEFORE", ">NOW"), change);
    }

    private <T> void section(String heading, List<T> rows, Table table, BiConsumer<Table, T> add) {
        if (!rows.isEmpty()) {
            rows.stream().limit(mostRows).forEach(row -> add.accept(table, row));
            page.heading(2, heading);
            page.table(table);
            if (rows.size() > mostRows) {
                page.paragraph("That is the first " + Table.text(mostRows) + " of " + Table.text(rows.size())
                        + ". With --json, sluice replay prints them all.");
            }
        }
    }
}
