package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;

/** Child processes that end with the tests. */
public final class Processes {

    private Processes() {}

    public static Process start(String... command) {
        return start(
                new ProcessBuilder(command).redirectOutput(Redirect.DISCARD).redirectErrorStream(true));
    }

    public static Process start(ProcessBuilder builder) {
        try {
            Process process = builder.start();
            Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
            return process;
        } catch (IOException e) {
            throw new UncheckedIOException("The tests need " + builder.command().get(0) + "; bin/test installs it", e);
        }
    }

    public static void signal(Process process, String signal) {
        assertThat(start("sh", "-c", "kill -" + signal + " " + process.pid())
                        .onExit()
                        .join()
                        .exitValue())
                .isZero();
    }

    /** What a command prints, warnings included. It has to succeed. */
    public static String outputOf(String... command) throws IOException {
        Process process = start(new ProcessBuilder(command).redirectErrorStream(true));
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.onExit().join().exitValue()).as(output).isZero();
        return output;
    }
}
