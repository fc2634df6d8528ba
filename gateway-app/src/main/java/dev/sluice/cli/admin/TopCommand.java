package dev.sluice.cli.admin;

import dev.sluice.cli.Table;
import dev.sluice.internal.admin.Top;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;

@Command(
        name = "top",
        description = "Show the most refused callers and limits of the last five minutes, on all replicas.")
public final class TopCommand extends AdminCommand {
    private static final int MOST_ROWS = 15;

    @Override
    public Integer call() {
        Top top = read("top", Top.class);
        long refused = top.seconds().stream().mapToLong(Top.Second::refused).sum();
        report.print(
                "In the last five minutes, " + Table.text(refused) + " of " + Table.text(top.requests())
                        + " requests were refused.\n" + tables(top, false, "LIMIT", ">REFUSED")
                        + tables(top, true, "SHADOW LIMIT", ">WOULD REFUSE")
                        + (top.partial() ? "\nThe store does not answer, so this is of one replica only.\n" : ""),
                top);
        return ExitCode.OK;
    }

    private static String tables(Top top, boolean shadow, String limit, String count) {
        Table limits = new Table(limit, count, ">OF ALL REQUESTS");
        Table callers = new Table("CALLER", limit, count);
        rows(top.limits(), shadow)
                .forEach(row ->
                        limits.row(row.subject().limit(), row.count(), Table.percent(row.count(), top.requests())));
        rows(top.callers(), shadow)
                .forEach(
                        row -> callers.row(row.subject().caller(), row.subject().limit(), row.count()));
        return limits.toString().isEmpty() ? "" : "\n" + limits + "\n" + callers;
    }

    private static Stream<Top.Refusals> rows(List<Top.Refusals> all, boolean shadow) {
        return all.stream().filter(row -> row.subject().shadow() == shadow).limit(MOST_ROWS);
    }
}
