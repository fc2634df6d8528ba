package dev.sluice.cli.replay;

import dev.sluice.cli.Chart;
import dev.sluice.cli.Page;
import dev.sluice.cli.Table;
import dev.sluice.internal.policy.load.Phrases;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Lays out a replay's result. */
public record ResultPage(Result result, Page page, int mostRows) {
    public String render(@Nullable Chart chart) {
        page.heading(1, "What this policy would have done");
        page.paragraph(totals());
        page.paragraph("From " + result.from().truncatedTo(ChronoUnit.SECONDS) + " to "
                + result.to().truncatedTo(ChronoUnit.SECONDS) + ".");
        result.readAs().forEach(example -> page.paragraph(example.toString()));
        if (!result.remarks().isEmpty()) {
            page.list(result.remarks());
        }
        if (chart != null) {
            page.chart(chart);
        }
        if (result.against() != null) {
            comparison(result.against());
        }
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
        section(
                "The worst-hit clients",
                result.clients(),
                new Table("CLIENT", ">REFUSED", "BY", "FIRST", "LAST"),
                (table, row) -> table.row(
                        row.client(),
                        row.refused(),
                        Phrases.listed(row.limits()),
                        seconds(row.first()),
                        seconds(row.last())));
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
        return page.render();
    }

    public String totals() {
        return "Of " + Table.counted(result.requests(), "request") + ", " + Table.text(result.refused())
                + " would have been refused ("
                + Table.percent(result.refused(), result.requests()) + "), from "
                + Table.counted(result.clientsRefused(), "client") + "."
                + (result.rejected() == 0
                        ? ""
                        : " Another " + Table.text(result.rejected()) + " would have got a 400 or a 401.");
    }

    private void comparison(Result.Comparison against) {
        page.heading(2, "Against the other policy");
        page.paragraph("The other policy refuses " + Table.text(against.refused()) + ". Newly refused: "
                + Table.counted(against.newlyRefused(), "request") + ", and "
                + Table.counted(against.clientsNewlyRefused(), "client") + " that it never refuses. Relieved: "
                + Table.counted(against.relieved(), "request") + ", and "
                + Table.counted(against.clientsRelieved(), "client") + " altogether.");
        BiConsumer<Table, Result.Client> change =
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

    private static @Nullable Instant seconds(@Nullable Instant time) {
        return time == null ? null : time.truncatedTo(ChronoUnit.SECONDS);
    }
}
