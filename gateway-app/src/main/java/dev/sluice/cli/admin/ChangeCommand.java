package dev.sluice.cli.admin;

import dev.sluice.cli.Table;
import dev.sluice.internal.admin.InterventionChange;
import dev.sluice.internal.admission.Intervention;
import java.util.function.Function;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

/** A command that makes or ends an intervention. */
abstract class ChangeCommand extends AdminCommand {
    @Mixin
    final Options.Reason reason = new Options.Reason();

    /** Exits 1 if only one replica has heard. */
    int run(String command, Function<Intervention, String> inWords) {
        InterventionChange change = change(command, InterventionChange.class);
        report.print(
                Table.text(inWords.apply(change.intervention())) + "\n"
                        + (change.warning() == null ? "" : "Warning: " + change.warning() + "\n")
                        + (change.shared()
                                ? ""
                                : "The store does not answer, so until it does this holds on one replica only.\n"),
                change);
        return change.shared() ? ExitCode.OK : ExitCode.SOFTWARE;
    }

    static String inForce(Intervention made) {
        return "The " + made.inWords() + " holds until " + made.until() + ". To end it sooner: sluice lift "
                + made.id();
    }
}
