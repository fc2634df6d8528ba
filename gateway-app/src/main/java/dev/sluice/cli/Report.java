package dev.sluice.cli;

import static java.util.Objects.requireNonNull;

import java.io.PrintWriter;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import tools.jackson.core.json.JsonWriteFeature;
import tools.jackson.databind.json.JsonMapper;

/** A command's output, for people or with {@code --json} for programs. */
public final class Report {

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @Spec(Spec.Target.MIXEE)
    private @Nullable CommandSpec command;

    public void print(String text, Object data) {
        write(json ? toJson(data) + "\n" : text);
    }

    /** Prints text that is in a format of its own. */
    public void printOnly(String text) {
        if (json) {
            throw CommandFailure.wrongUsage("--json cannot be combined with another format");
        }
        write(text);
    }

    private void write(String text) {
        PrintWriter out = requireNonNull(command).commandLine().getOut();
        out.print(text);
        out.flush();
    }

    /** JSON in ASCII, so that it is right whatever encoding the terminal has. */
    private static String toJson(Object data) {
        return JsonMapper.shared()
                .writerWithDefaultPrettyPrinter()
                .with(JsonWriteFeature.ESCAPE_NON_ASCII)
                .writeValueAsString(data);
    }
}
