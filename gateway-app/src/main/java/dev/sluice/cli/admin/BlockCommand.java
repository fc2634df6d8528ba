package dev.sluice.cli.admin;

import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "block", description = "Refuse an address, a range, a tenant, a team or a key for a while.")
@SuppressWarnings("UnusedVariable")
public final class BlockCommand extends ChangeCommand {
    @Mixin
    private final Options.OfTenant tenant = new Options.OfTenant();

    @Mixin
    private final Options.OfClient client = new Options.OfClient();

    @Mixin
    private final Options.Length length = new Options.Length();

    @Override
    public Integer call() {
        return make("block");
    }
}
