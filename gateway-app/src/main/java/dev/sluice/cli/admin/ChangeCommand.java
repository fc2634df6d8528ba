package dev.sluice.cli.admin;

import dev.sluice.cli.CommandFailure;
import dev.sluice.cli.Table;
import dev.sluice.internal.admin.InterventionChange;
import dev.sluice.internal.admission.Intervention;
import java.io.Console;
import java.util.function.Function;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

/** A command that makes or ends an intervention. */
abstract class ChangeCommand extends AdminCommand {
    @Mixin
    final Options.Reason reason = new Options.Reason();

    int run(String command, Function<Intervention, String> inWords) {
        return report(change(command, InterventionChange.class), inWords);
    }

    /** Makes a block or an override. On a terminal it asks before it replaces another, and elsewhere that takes --replace. */
    @SuppressWarnings("SystemConsoleNull") // JDK 22 to 24 have a console without a terminal. Its empty answer is a no.
    int make(String command) {
        try {
            return run(command, ChangeCommand::inForce);
        } catch (CommandFailure failure) {
            Console terminal = System.console();
            String replaces = terminal == null
                    ? null
                    : change(command, "check", InterventionChange.class).replaces();
            if (terminal == null || replaces == null) {
                throw failure;
            }
            return replaceIfAgreed(command, replaces, terminal);
        }
    }

    private int replaceIfAgreed(String command, String replaces, Console terminal) {
        if (!String.valueOf(terminal.readLine("%s Go on? [y/N] ", Table.text(replaces)))
                .strip()
                .matches("(?i)y(es)?")) {
            throw CommandFailure.failed("Nothing was changed");
        }
        return report(change(command, "replace", InterventionChange.class), ChangeCommand::inForce);
    }

    /** Exits 1 if only one replica has heard. */
    private int report(InterventionChange change, Function<Intervention, String> inWords) {
        report.print(
                Table.text(inWords.apply(change.intervention())) + "\n"
                        + (change.warning() == null ? "" : "Warning: " + change.warning() + "\n")
                        + (change.shared()
                                ? ""
                                : "The store does not answer, so until it does this holds on one replica only.\n"),
                change);
        return change.shared() ? ExitCode.OK : ExitCode.SOFTWARE;
    }

    private static String inForce(Intervention made) {
        return "The " + made.inWords() + " holds until " + made.until() + ". To end it sooner: sluice lift "
                + made.id();
    }
}
