package dev.sluice.cli.admin;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "lift", description = "End a block or an override now.")
@SuppressWarnings("UnusedVariable")
public final class LiftCommand extends ChangeCommand {
    @Parameters(paramLabel = "ID", description = "As `sluice list` shows it.")
    private @Nullable String id;

    @Override
    public Integer call() {
        return run("lift", lifted -> "The " + lifted.inWords() + " is lifted.");
    }
}
