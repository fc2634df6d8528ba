package dev.sluice.cli.admin;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "override", description = "Change a limit of a tenant, a team or a key for a while. Its usage stays.")
@SuppressWarnings("UnusedVariable")
public final class OverrideCommand extends ChangeCommand {
    @Mixin
    private final Options.OfTenant tenant = new Options.OfTenant();

    @Mixin
    private final Options.OfMember member = new Options.OfMember();

    @Option(names = "--limit", required = true, paramLabel = "NAME", description = "The limit.")
    private @Nullable String limit;

    @Option(
            names = "--to",
            required = true,
            paramLabel = "RATE",
            description = "Such as 50000/h, in the limit's own period.")
    private @Nullable String to;

    @Mixin
    private final Options.Length length = new Options.Length();

    @Override
    public Integer call() {
        return make("override");
    }
}
