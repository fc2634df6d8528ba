package dev.sluice.cli.admin;

import static java.util.stream.Collectors.joining;

import dev.sluice.cli.Table;
import dev.sluice.internal.reload.PolicyStatus;
import dev.sluice.internal.replicas.Status;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;

@Command(name = "status", description = "Show each replica's store, breaker and policy. Exits 1 if anything is wrong.")
public final class StatusCommand extends AdminCommand {
    @Override
    public Integer call() {
        Status status = read("status", Status.class);
        Table table = new Table("REPLICA", "STORE", "STATE", "BREAKER", "POLICY", ">TENANTS", ">ERRORS");
        for (Status.Replica replica : status.replicas()) {
            Map<String, String> store = replica.store();
            PolicyStatus policy = replica.policy();
            table.row(
                    replica.name(),
                    store.get("store"),
                    store.get("state"),
                    store.get("breaker"),
                    policy == null ? null : policy.version(),
                    policy == null ? null : policy.tenants(),
                    policy == null ? null : policy.errors());
        }
        String findings = status.findings().stream()
                .map(finding -> Table.text(finding) + "\n")
                .collect(joining());
        String warnings = status.warnings().stream()
                .map(warning -> "Warning: " + Table.text(warning) + "\n")
                .collect(joining());
        report.print(
                table + "\n" + upstreamsOf(status)
                        + ((findings + warnings).isEmpty() ? "All is well.\n" : findings + warnings),
                status);
        return findings.isEmpty() ? ExitCode.OK : ExitCode.SOFTWARE;
    }

    private static String upstreamsOf(Status status) {
        Table table = new Table("UPSTREAM", "REPLICA", "STATE", ">LIMIT", ">IN FLIGHT", ">WAITING");
        status.replicas()
                .forEach(replica -> replica.upstreams()
                        .forEach(upstream -> table.row(
                                upstream.upstream(),
                                replica.name(),
                                (upstream.overloaded() ? "overloaded" : "healthy")
                                        + (upstream.shadow() ? " (shadow)" : ""),
                                upstream.limit(),
                                upstream.inFlight(),
                                upstream.waiting())));
        return table.toString().isEmpty() ? "" : table + "\n";
    }
}
