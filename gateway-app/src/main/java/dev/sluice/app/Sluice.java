package dev.sluice.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.cli.CliEnvironment;
import dev.sluice.cli.CommandFailure;
import dev.sluice.cli.admin.BlockCommand;
import dev.sluice.cli.admin.ExplainCommand;
import dev.sluice.cli.admin.ForgetCommand;
import dev.sluice.cli.admin.LiftCommand;
import dev.sluice.cli.admin.ListCommand;
import dev.sluice.cli.admin.OverrideCommand;
import dev.sluice.cli.admin.ResetCommand;
import dev.sluice.cli.admin.RestoreCommand;
import dev.sluice.cli.admin.StatusCommand;
import dev.sluice.cli.admin.TopCommand;
import dev.sluice.cli.admin.UsageCommand;
import dev.sluice.cli.diff.DiffCommand;
import dev.sluice.cli.docs.DocsCommand;
import dev.sluice.cli.replay.ReplayCommand;
import dev.sluice.cli.suggest.SuggestCommand;
import dev.sluice.cli.test.TestCommand;
import dev.sluice.internal.admin.AdminException;
import dev.sluice.internal.policy.Phrases;
import java.io.PrintWriter;
import java.util.List;
import java.util.Map;
import org.springframework.http.HttpStatus;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ScopeType;

/** The command line. */
@Command(
        name = "sluice",
        description = "A rate-limiting edge gateway.",
        mixinStandardHelpOptions = true,
        versionProvider = Sluice.Version.class,
        scope = ScopeType.INHERIT)
public record Sluice(Map<String, String> environment) implements CliEnvironment {

    private static final List<Class<?>> COMMANDS = List.of(
            RunCommand.class,
            DemoCommand.class,
            CheckCommand.class,
            TestCommand.class,
            DiffCommand.class,
            KeyCommand.class,
            ExplainCommand.class,
            UsageCommand.class,
            RestoreCommand.class,
            ResetCommand.class,
            OverrideCommand.class,
            BlockCommand.class,
            ListCommand.class,
            LiftCommand.class,
            ForgetCommand.class,
            TopCommand.class,
            StatusCommand.class,
            SuggestCommand.class,
            ReplayCommand.class,
            DocsCommand.class);

    public static void main(String[] args) {
        int exitCode;
        try {
            exitCode = commandLine(System.getenv(), args).execute(args);
        } catch (OutOfMemoryError error) {
            ExitOnOutOfMemory.check(error);
            throw error;
        }
        // A gateway that has started lives on in its own threads.
        if (exitCode != ExitCode.OK) {
            System.exit(exitCode);
        }
    }

    static CommandLine commandLine(Map<String, String> environment, String[] args) {
        CommandLine sluice = new CommandLine(new Sluice(environment));
        // Only the command that is named is built, since building all takes a quarter of a second.
        COMMANDS.stream()
                .filter(command -> args.length > 0
                        && args[0].equals(command.getAnnotation(Command.class).name()))
                .findAny()
                .map(List::<Class<?>>of)
                .orElse(COMMANDS)
                .forEach(sluice::addSubcommand);
        // Whatever the locale: a report that is piped into billing must not lose a tenant's accents.
        return sluice.setExpandAtFiles(false)
                .setOut(new PrintWriter(System.out, true, UTF_8))
                .setErr(new PrintWriter(System.err, true, UTF_8))
                .setExecutionExceptionHandler(Sluice::explain);
    }

    private static int explain(Exception error, CommandLine command, CommandLine.ParseResult parsed) throws Exception {
        if (!(error instanceof CommandFailure || error instanceof AdminException)) {
            throw error;
        }
        String.valueOf(error.getMessage()).lines().map(Phrases::printable).forEach(command.getErr()::println);
        if (error instanceof AdminException refused) {
            return refused.status() == HttpStatus.BAD_REQUEST ? ExitCode.USAGE : ExitCode.SOFTWARE;
        }
        return ((CommandFailure) error).exitCode();
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"sluice " + Sluice.class.getPackage().getImplementationVersion()};
        }
    }
}
