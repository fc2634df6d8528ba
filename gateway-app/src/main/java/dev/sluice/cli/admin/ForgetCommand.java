package dev.sluice.cli.admin;

import dev.sluice.cli.Table;
import dev.sluice.internal.admin.Forgotten;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "forget",
        description = "Have every replica ask the key service again about a tenant's keys, or one key.")
@SuppressWarnings("UnusedVariable")
public final class ForgetCommand extends AdminCommand {

    @Option(names = "--tenant", paramLabel = "NAME", description = "The tenant.")
    private @Nullable String tenant;

    @Option(
            names = "--api-key",
            paramLabel = "KEY",
            arity = "0..1",
            interactive = true,
            prompt = "Key: ",
            description = "A key itself, in place of --tenant. Without a value, it is asked for.")
    private @Nullable String apiKey;

    @Mixin
    private final Options.Reason reason = new Options.Reason();

    /** Exits 1 if only one replica has heard. */
    @Override
    public Integer call() {
        Forgotten forgotten = change("forget", Forgotten.class);
        report.print(
                (forgotten.tenant() == null ? "The key" : "The keys of " + Table.text(forgotten.tenant()))
                        + " will be looked up again.\n"
                        + (forgotten.note() == null ? "" : forgotten.note() + "\n"),
                forgotten);
        return forgotten.shared() ? ExitCode.OK : ExitCode.SOFTWARE;
    }
}
