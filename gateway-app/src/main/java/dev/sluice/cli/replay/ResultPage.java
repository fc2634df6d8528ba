package dev.sluice.cli.replay;

import dev.sluice.cli.Chart;
import dev.sluice.cli.Dates;
import dev.sluice.cli.Page;
import dev.sluice.cli.Table;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.policy.Phrases;
import java.util.List;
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
        return "Of " + Table.counted(result.requests(), "request") + ", "
                + (result.refused() == 0
                        ? "none would have been refused."
                        : Table.text(result.refused()) + " would have been refused ("
                                + Table.percent(result.refused(), result.requests()) + "), from "
                                + Table.counted(result.clientsRefused(), "client") + ".")
                + (result.rejected() == 0
                        ? ""
                        : " Another " + Table.text(result.rejected()) + " would have got a 400 or a 401.")
                + (result.waited() == 0
                        ? ""
                        : " " + Table.counted(result.waited(), "request") + " would have waited, for up to "
                                + Phrases.duration(Division.up(result.longestWaitMs(), 1000)) + ".");
    }

    private String worstHit() {
        return result.clients().stream()
                .findFirst()
                .map(worst -> " The worst hit is " + worst.client() + ", with "
                        + Table.counted(worst.refused(), "refusal") + ".")
                .orElse("");
    }

    private String notJudged() {
        long count = result.notJudged().stream()
                .map(row -> List.of(row.limit(), row.origin()))
                .distinct()
                .count();
        return "That leaves out " + Table.counted(count, "limit")
                + (result.against() == null ? "" : " of the two policies") + " that this log cannot judge: "
                + Phrases.listed(result.notJudged().stream()
                        .map(ReplayResult.Unjudged::limit)
                        .distinct()
                        .toList())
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
                new Table("LIMIT", "RULE", ">REQUESTS", ">REFUSED", ">SHARE", "FROM"),
                (table, row) -> table.row(
                        row.limit() + (row.shadow() ? " (shadow)" : ""),
                        row.rule(),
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
        page.heading(2, "Against the other policy");
        page.paragraph("The other policy refuses " + Table.text(against.refused()) + ". Newly refused: "
                + Table.counted(against.newlyRefused(), "request") + ", and "
                + Table.counted(against.clientsNewlyRefused(), "client") + " that it never refuses. Relieved: "
                + Table.counted(against.relieved(), "request") + ", and "
                + Table.counted(against.clientsRelieved(), "client") + " altogether.");
        BiConsumer<Table, ReplayResult.Client> change =
                (table, row) -> table.row(row.client(), row.refusedBefore(), row.refused());
        section("Worse off", against.worseOff(), new Table("WORSE OFF", ">BEFORE", ">NOW"), change);
        section("Better off", against.betterOff(), new Table("BETTER OFF", ">BEFORE", ">NOW"), change);
    }

    private <T> void section(String heading, List<T> rows, Table table, BiConsumer<Table, T> add) {
        if (!rows.isEmpty()) {
            rows.stream().limit(mostRows).forEach(row -> add.accept(table, row));
            page.heading(2, heading);
            page.table(rows.size() > mostRows ? table.row("...") : table);
        }
    }
}
