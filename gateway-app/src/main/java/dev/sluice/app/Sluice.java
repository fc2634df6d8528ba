package dev.sluice.app;

import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ScopeType;

/** The command line. */
@Command(
        name = "sluice",
        description = "A rate-limiting edge gateway.",
        subcommands = {RunCommand.class, DemoCommand.class, CheckCommand.class, KeyCommand.class},
        mixinStandardHelpOptions = true,
        versionProvider = Sluice.Version.class,
        scope = ScopeType.INHERIT)
public final class Sluice {

    private Sluice() {}

    public static void main(String[] args) {
        int exitCode = commandLine().execute(args);
        // A gateway that has started lives on in its own threads.
        if (exitCode != ExitCode.OK) {
            System.exit(exitCode);
        }
    }

    static CommandLine commandLine() {
        return new CommandLine(new Sluice()).setExpandAtFiles(false);
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"sluice " + Sluice.class.getPackage().getImplementationVersion()};
        }
    }
}
