package dev.sluice.cli;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.Reader;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.core.StreamWriteFeature;
import tools.jackson.core.json.JsonWriteFeature;
import tools.jackson.databind.ObjectWriter;
import tools.jackson.databind.json.JsonMapper;

/** A command's output, for people or with {@code --json} for programs. */
public final class Report {

    /** Writes JSON in ASCII, so that it is right whatever encoding the terminal has. */
    private static final ObjectWriter WRITER =
            JsonMapper.shared().writerWithDefaultPrettyPrinter().with(JsonWriteFeature.ESCAPE_NON_ASCII);

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @Spec(Spec.Target.MIXEE)
    private @Nullable CommandSpec command;

    public void print(String text, Object data) {
        write(json ? WRITER.writeValueAsString(data) + "\n" : text);
    }

    public boolean isJson() {
        return json;
    }

    /** Prints JSON while it is read. */
    public void printJson(Reader text) {
        try (JsonParser in = JsonMapper.shared().createParser(text);
                JsonGenerator out =
                        WRITER.without(StreamWriteFeature.AUTO_CLOSE_TARGET).createGenerator(out())) {
            while (in.nextToken() != null) {
                out.copyCurrentEventExact(in);
            }
        }
        write("\n");
    }

    /** Prints text that is in a format of its own. */
    public void printOnly(String text) {
        requireNoJson();
        write(text);
    }

    public void printOnly(Reader text) throws IOException {
        text.transferTo(out());
        write("");
    }

    public void requireNoJson() {
        if (json) {
            throw CommandFailure.wrongUsage("--json cannot be combined with another format");
        }
    }

    private PrintWriter out() {
        return requireNonNull(command).commandLine().getOut();
    }

    private void write(String text) {
        PrintWriter out = out();
        out.print(text);
        out.flush();
    }
}
