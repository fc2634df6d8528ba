package dev.sluice.internal.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.billing.Bills;
import dev.sluice.internal.ledger.DataLoss;
import dev.sluice.internal.policy.Phrases;
import java.math.BigDecimal;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import reactor.core.publisher.Flux;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/**
 * Usage as text that is made while it is sent. Its first part waits for the store, so that a failure can be the answer.
 *
 * @param loss null unless usage may be missing. Each row then says so too, since a file outlives its headers
 */
record UsageExport(
        MediaType type, Flux<String> parts, @Nullable DataLoss loss) {
    private static final Pattern FORMULA = Pattern.compile("^(?=\\s*[=+@-])");

    static UsageExport of(UsageReport report, boolean asCsv, @Nullable DataLoss loss) {
        if (!asCsv) {
            Flux<List<Object>> rows = report.isDaily()
                    ? report.days()
                            .map(days -> days.stream()
                                    .map(day -> withLoss(day, loss))
                                    .toList())
                    : report.totals().map(List::copyOf);
            return new UsageExport(
                    MediaType.APPLICATION_JSON,
                    joined(rows, JsonMapper.shared()::writeValueAsString, "[", ",", "]"),
                    loss);
        }
        if (report.isDaily()) {
            return csv(
                    "tenant,plan,limit,key,period,day,used,unit,subject",
                    report.days(),
                    day -> Stream.of(
                            day.tenant(),
                            day.plan(),
                            day.limit(),
                            day.key(),
                            day.period(),
                            day.day(),
                            day.used(),
                            day.unit(),
                            day.subject()),
                    report.hasTeams() ? Bills.Day::team : null,
                    loss);
        }
        Flux<List<CounterView>> totals = report.totals();
        boolean withMore = report.needsMoreColumns();
        return csv(
                "tenant,plan,limit,key,period,used,capacity" + (withMore ? ",unit,subject,overage" : ""),
                totals,
                view -> cells(view, withMore),
                report.hasTeams() ? CounterView::team : null,
                loss);
    }

    private static Object withLoss(Bills.Day day, @Nullable DataLoss loss) {
        return loss == null
                ? day
                : JsonMapper.shared()
                        .<ObjectNode>valueToTree(day)
                        .put("dataLost", loss.after().toString());
    }

    private static Stream<@Nullable Object> cells(CounterView view, boolean withMore) {
        CounterView.Figures figures = view.figures();
        return Stream.concat(
                Stream.of(
                        view.tenant(),
                        view.plan(),
                        view.limit(),
                        view.key(),
                        view.period(),
                        figures == null ? null : figures.used(),
                        view.capacity()),
                withMore
                        ? Stream.of(view.unit(), view.subject(), figures == null ? null : figures.overage())
                        : Stream.empty());
    }

    /** The team comes after the other columns, so that those keep their places. */
    private static <T> UsageExport csv(
            String header,
            Flux<List<T>> rows,
            Function<T, Stream<@Nullable Object>> cells,
            @Nullable Function<T, @Nullable String> team,
            @Nullable DataLoss loss) {
        String end = (loss == null ? "" : "," + loss.after().truncatedTo(ChronoUnit.SECONDS)) + "\r\n";
        return new UsageExport(
                new MediaType("text", "csv", UTF_8),
                joined(
                        rows,
                        row -> Stream.concat(
                                        cells.apply(row),
                                        Stream.ofNullable(team).map(column -> column.apply(row)))
                                .map(UsageExport::text)
                                .collect(joining(",", "", end)),
                        header + (team == null ? "" : ",team") + (loss == null ? "" : ",data_lost") + "\r\n",
                        "",
                        ""),
                loss);
    }

    private static <T> Flux<String> joined(
            Flux<List<T>> rows, Function<T, String> format, String start, String separator, String end) {
        return rows.filter(part -> !part.isEmpty())
                .index((index, part) ->
                        part.stream().map(format).collect(joining(separator, index == 0 ? start : separator, "")))
                .defaultIfEmpty(start)
                .concatWithValues(end);
    }

    /** An apostrophe keeps a spreadsheet from running text, and quotes from splitting it at a semicolon. */
    private static String text(@Nullable Object cell) {
        if (cell instanceof BigDecimal number) {
            return number.toPlainString();
        }
        String safe =
                FORMULA.matcher(Phrases.printable(Objects.toString(cell, ""))).replaceFirst("'");
        return safe.matches("[\\w.-]*") ? safe : '"' + safe.replace("\"", "\"\"") + '"';
    }
}
