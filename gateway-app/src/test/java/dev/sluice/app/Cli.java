package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Map;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** One run of the command line, in this process. */
record Cli(int exitCode, String output) {
    static Cli run(Map<String, String> environment, String... arguments) {
        StringWriter output = new StringWriter();
        PrintWriter writer = new PrintWriter(output, true);
        return new Cli(
                Sluice.commandLine(environment, arguments)
                        .setOut(writer)
                        .setErr(writer)
                        .execute(arguments),
                output.toString());
    }

    /** The output of a command that has to succeed. */
    String ok() {
        assertThat(exitCode).as(output).isZero();
        return output;
    }

    JsonNode json() {
        return JsonMapper.shared().readTree(ok());
    }
}
