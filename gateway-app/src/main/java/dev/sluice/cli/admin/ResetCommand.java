package dev.sluice.cli.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.Table;
import dev.sluice.internal.admin.CounterView;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "reset", description = "Give a tenant, a client or a user all of its quota back.")
@SuppressWarnings("UnusedVariable")
public final class ResetCommand extends AdminCommand {
    @Mixin
    private final Options.OfTenant tenant = new Options.OfTenant();

    @Mixin
    private final Options.OfClient client = new Options.OfClient();

    @Mixin
    private final Options.OfSubject subject = new Options.OfSubject();

    @Option(
            names = "--limit",
            paramLabel = "NAME",
            description = "The limit. Default: all but credit, and monthly and in-flight ones.")
    private @Nullable String limit;

    @Mixin
    private final Options.Reason reason = new Options.Reason();

    @Override
    public Integer call() {
        List<CounterView> cleared = List.of(change("reset", CounterView[].class));
        Table table = new Table("RESET", ">HAD USED", ">LEFT", "NOTE");
        boolean used = false;
        for (CounterView view : cleared) {
            CounterView.Figures figures = requireNonNull(view.figures());
            table.row(
                    view.title(),
                    view.amount(figures.used()),
                    view.amount(figures.remaining()),
                    view.blockedBy() == null && view.period() != null
                            ? "what was used stays in the export"
                            : view.blockedBy() == null && CounterView.WAS_REFUSING.equals(view.note())
                                    ? "unlocked"
                                    : CounterRows.blockOn(view));
            used |= figures.used().signum() > 0 || CounterView.WAS_REFUSING.equals(view.note());
        }
        report.print(
                table
                        + (used
                                ? ""
                                : "Nothing was used. If you expected otherwise, name a monthly quota with --limit, check the spelling, or ask `sluice explain`.\n"),
                cleared);
        return ExitCode.OK;
    }
}
