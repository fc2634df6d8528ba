package dev.sluice.cli.admin;

import dev.sluice.internal.admin.CounterView;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "usage", description = "Show what a tenant or a client has used. Without one, show every tenant.")
@SuppressWarnings("UnusedVariable")
public final class UsageCommand extends AdminCommand {
    @Mixin
    private final Options.OfTenant tenant = new Options.OfTenant();

    @Mixin
    private final Options.OfClient client = new Options.OfClient();

    @Mixin
    private final Options.OfSubject subject = new Options.OfSubject();

    @Option(names = "--limit", paramLabel = "NAME", description = "Only this limit.")
    private @Nullable String limit;

    @Option(
            names = "--period",
            paramLabel = "MONTH",
            description = "Only monthly quotas, of this month or the last, as in 2027-01.")
    private @Nullable String period;

    @Option(names = "--csv", description = "Print CSV.")
    private boolean csv;

    @Override
    public Integer call() {
        if (csv) {
            report.printOnly(client().get("usage.csv", arguments()));
        } else {
            List<CounterView> counters = List.of(read("usage", CounterView[].class));
            report.print(
                    counters.isEmpty() ? "No limit has a counter for that.\n" : CounterRows.of(counters, true, false),
                    counters);
        }
        return ExitCode.OK;
    }
}
