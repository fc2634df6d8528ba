package dev.sluice.cli.admin;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.sluice.cli.Table;
import dev.sluice.internal.reload.PolicyStatus;
import dev.sluice.internal.replicas.Status;
import java.util.Map;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;

@Command(name = "status", description = "Show each replica's store, breaker and policy. Exits 1 if anything is wrong.")
public final class StatusCommand extends AdminCommand {
    @Override
    public Integer call() {
        Status status = read("status", Status.class);
        Table table = new Table("REPLICA", "STORE", "STATE", "BREAKER", "POLICY", ">TENANTS", ">ERRORS", ">WAITING");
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
                    policy == null ? null : policy.errors(),
                    Objects.equals(replica.waiting(), 0) ? null : replica.waiting());
        }
        String findings = status.findings().stream()
                .map(finding -> Table.text(finding) + "\n")
                .collect(joining());
        String warnings = status.warnings().stream()
                .map(warning -> "Warning: " + Table.text(warning) + "\n")
                .collect(joining());
        long undelivered = requireNonNullElse(status.undeliveredEvents(), 0L);
        report.print(
                table + "\n" + upstreamsOf(status)
                        + (undelivered == 0
                                ? ""
                                : "The webhook has yet to take " + Table.counted(undelivered, "event") + ".\n")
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
