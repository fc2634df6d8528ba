package dev.sluice.cli.admin;

import dev.sluice.cli.Table;
import dev.sluice.internal.admission.Intervention;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;

@Command(name = "list", description = "List the blocks and overrides in force.")
public final class ListCommand extends AdminCommand {
    @Override
    public Integer call() {
        List<Intervention> all = List.of(read("interventions", Intervention[].class));
        Table table = new Table("ID", "WHAT", "UNTIL", "BY", "REASON");
        all.forEach(one -> table.row(one.id(), one.inWords(), one.until(), one.operator(), one.reason()));
        report.print(all.isEmpty() ? "No block or override is in force.\n" : table.toString(), all);
        return ExitCode.OK;
    }
}
