package dev.sluice.cli.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.CommandFailure;
import dev.sluice.cli.Table;
import dev.sluice.internal.admin.CounterView;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.traffic.Top;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(
        name = "top",
        description = "Show who was refused most in the last five minutes, or who used most, on all replicas.")
public final class TopCommand extends AdminCommand {
    private static final int MAX_ROWS = 15;

    @Option(names = "--by", paramLabel = "WHAT", description = "refusals, which is the default, or usage.")
    private String by = "refusals";

    @Option(
            names = "--limit",
            paramLabel = "NAME",
            description = "With --by usage: rank tenants by what they have used of this limit.")
    private @Nullable String limit;

    @Override
    public Integer call() {
        boolean byUsage = by.equalsIgnoreCase("usage");
        if (!byUsage && (limit != null || !by.equalsIgnoreCase("refusals"))) {
            throw CommandFailure.wrongUsage(
                    limit != null
                            ? "--limit goes with --by usage"
                            : "--by: " + Phrases.suggestion(by, List.of("refusals", "usage")));
        }
        if (limit != null) {
            printUsageOfTheLimit();
        } else if (byUsage) {
            printUsage(read("top", Top.class));
        } else {
            printRefusals(read("top", Top.class));
        }
        return ExitCode.OK;
    }

    private void printUsageOfTheLimit() {
        List<CounterView> most = Stream.of(read("usage", CounterView[].class))
                .sorted(Comparator.comparing((CounterView view) ->
                                requireNonNull(view.figures()).used())
                        .reversed())
                .limit(MAX_ROWS)
                .toList();
        report.print(
                most.isEmpty() ? "No tenant has a counter of that limit.\n" : CounterRows.of(most, true, false), most);
    }

    private void printUsage(Top top) {
        long admitted = top.seconds().stream().mapToLong(Top.Second::admitted).sum();
        Table table = new Table("CALLER", ">ADMITTED", ">SHARE");
        rows(top.users(), false)
                .forEach(row -> table.row(row.subject().caller(), row.count(), Table.percent(row.count(), admitted)));
        report.print(
                "In the last five minutes, " + Table.text(admitted) + " requests were admitted.\n"
                        + (admitted == 0 ? "" : "\n" + table) + noteOn(top),
                top);
    }

    private static String noteOn(Top top) {
        return top.partial() ? "\nThe store does not answer, so this is of one replica only.\n" : "";
    }

    private void printRefusals(Top top) {
        long refused = top.seconds().stream().mapToLong(Top.Second::refused).sum();
        long shed = top.seconds().stream().mapToLong(Top.Second::shed).sum();
        report.print(
                "In the last five minutes, " + Table.text(refused) + " of " + Table.text(top.requests())
                        + " requests were refused" + (shed == 0 ? "" : ", and " + Table.text(shed) + " were shed")
                        + ".\n" + tables(top, false, "LIMIT", shed == 0 ? ">REFUSED" : ">REFUSED OR SHED")
                        + tables(top, true, "SHADOW LIMIT", ">WOULD REFUSE")
                        + noteOn(top),
                top);
    }

    private static String tables(Top top, boolean shadow, String limit, String count) {
        Table limits = new Table(limit, count, ">OF ALL REQUESTS");
        Table callers = new Table("CALLER", limit, count, "LATELY FROM");
        rows(top.limits(), shadow)
                .forEach(row ->
                        limits.row(row.subject().limit(), row.count(), Table.percent(row.count(), top.requests())));
        rows(top.callers(), shadow)
                .forEach(row -> callers.row(
                        row.subject().caller(),
                        row.subject().limit(),
                        row.count(),
                        row.subject().tenant() == null ? null : row.example().ip()));
        return limits.toString().isEmpty() ? "" : "\n" + limits + "\n" + callers;
    }

    private static Stream<Top.Row> rows(List<Top.Row> all, boolean shadow) {
        return all.stream().filter(row -> row.subject().shadow() == shadow).limit(MAX_ROWS);
    }
}
