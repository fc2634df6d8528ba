package dev.sluice.cli.admin;

import dev.sluice.cli.CommandFailure;
import dev.sluice.cli.Table;
import dev.sluice.internal.admin.BillCommands;
import dev.sluice.internal.admin.CounterView;
import dev.sluice.internal.billing.Bills;
import java.io.IOException;
import java.io.Reader;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import tools.jackson.databind.json.JsonMapper;

@Command(
        name = "usage",
        description =
                "Show what a tenant or a client has used. Without one, show every tenant. Exits 1 if the store has lost data.")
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
            description =
                    "Only what is billed, in one of the last 25 periods, as in 2027-01. For credit alone, lifetime.")
    private @Nullable String period;

    @Option(names = "--daily", description = "Each day of the meters and monthly quotas, for the last 100 days.")
    private boolean daily;

    @Option(names = "--from", paramLabel = "DAY", description = "The first day of --daily, as in 2027-01-01.")
    private @Nullable String from;

    @Option(names = "--to", paramLabel = "DAY", description = "The last day of --daily.")
    private @Nullable String to;

    @Option(names = "--csv", description = "Print CSV.")
    private boolean csv;

    @Override
    public Integer call() throws IOException {
        if (csv) {
            report.requireNoJson();
        }
        AdminClient.Answer answer = client().download(csv ? "usage.csv" : "usage", arguments());
        if (csv) {
            report.printOnly(answer.text());
        } else if (report.isJson()) {
            report.printJson(answer.text());
        } else {
            report.printOnly(daily ? days(answer.text()) : counters(answer.text()));
        }
        answer.headers().firstValue(BillCommands.DATA_LOST).ifPresent(why -> {
            throw CommandFailure.failed(why);
        });
        return ExitCode.OK;
    }

    private static String counters(Reader json) {
        List<CounterView> counters = List.of(JsonMapper.shared().readValue(json, CounterView[].class));
        return counters.isEmpty() ? "No limit has a counter for that.\n" : CounterRows.of(counters, true, false);
    }

    private static String days(Reader json) {
        Bills.Day[] days = JsonMapper.shared().readValue(json, Bills.Day[].class);
        Table table = new Table("TENANT", "LIMIT", "TEAM", "KEY", "OF", "PERIOD", "DAY", ">USED");
        for (Bills.Day day : days) {
            table.row(
                    day.tenant(),
                    day.limit(),
                    day.team(),
                    day.key(),
                    day.subject(),
                    day.period(),
                    day.day(),
                    CounterView.amount(day.used(), day.unit()));
        }
        return days.length == 0 ? "Nothing was used on those days.\n" : table.toString();
    }
}
