package dev.sluice.app;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Loopback;
import dev.sluice.testing.Processes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Types a guide's commands into one shell, and compares what they print with what the guide shows. */
class GuidesIT {

    private static final Pattern STEP = Pattern.compile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?");
    private static final String END_OF_A_STEP = "@@@";

    /** What differs from run to run: a month, and times. */
    private static final Pattern VARYING =
            Pattern.compile("\\d{4}-\\d\\d|\\b1[12]\\d\\d\\b|t=\\d+|\\b\\d+[dhms]( \\d+[hms])?\\b");

    /** A busy machine may take longer to reload a policy than a guide sleeps. */
    private static final String PRELUDE = """
            trap 'kill -KILL $(jobs -p) 2>/dev/null' EXIT
            status() { curl -s localhost:8081/actuator/health | grep -o '"version":"[^"]*"'; }
            cat() { before=$(status); command cat "$@"; }
            echo() { before=$(status); builtin echo "$@"; }
            sleep() { while [[ $(status) == "$before" ]]; do command sleep 0.1; done; }
            """;

    @TempDir
    Path clone;

    @ParameterizedTest
    @ValueSource(strings = {"tutorial", "ai-product", "vendor-quota", "from-gateway"})
    void itsCommandsPrintWhatItShows(String guide) throws IOException {
        List<MatchResult> steps = STEP.matcher(Files.readString(Path.of("../docs/" + guide + ".md")))
                .results()
                .toList();

        List<String> printed = List.of(run(steps.stream()
                        .map(step -> step.group(1) + "printf " + END_OF_A_STEP + "\n")
                        .collect(Collectors.joining()))
                .split(END_OF_A_STEP, -1));

        assertThat(steps).hasSizeGreaterThan(3);
        for (int i = 0; i < steps.size(); i++) {
            assertThat(plain(printed.get(i)))
                    .as(steps.get(i).group(1))
                    .isEqualTo(plain(requireNonNullElse(steps.get(i).group(2), "")));
        }
    }

    /** Runs them on the built jar, with free ports of the loopback address in place of the guide's. */
    private String run(String commands) throws IOException {
        Path sluice = Files.createDirectory(clone.resolve("bin")).resolve("sluice");
        Files.writeString(sluice, "#!/bin/sh\nexec '" + String.join("' '", ClassCache.command()) + "' \"$@\"\n");
        assertThat(sluice.toFile().setExecutable(true)).isTrue();
        for (String shared : List.of("docs", "policies")) {
            Files.createSymbolicLink(
                    clone.resolve(shared), Path.of("..", shared).toRealPath());
        }
        String script = """
                export TMPDIR=$PWD SERVER_ADDRESS=127.0.0.1 SERVER_PORT=8080 MANAGEMENT_SERVER_ADDRESS=127.0.0.1 MANAGEMENT_SERVER_PORT=8081
                export SLUICE_ADMIN_URL=http://127.0.0.1:8081 SLUICE_STORETIMEOUT=10s SLUICE_CALLERTIMEOUT=10s
                """ + PRELUDE + commands;
        for (String port : List.of("8080", "8081", "3000", "6390", "9000")) {
            script = script.replaceAll("\\b" + port + "\\b", Integer.toString(Loopback.freePort()));
        }
        Path output = clone.resolve("output");
        Process shell = Processes.start(new ProcessBuilder("bash", "-c", script)
                .directory(clone.toFile())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile()));
        try {
            await().atMost(Duration.ofMinutes(4)).until(() -> !shell.isAlive());
        } finally {
            shell.destroy();
        }
        return Files.readString(output);
    }

    private static String plain(String output) {
        return VARYING.matcher(output)
                .replaceAll("?")
                .replaceAll("[ \r]+", " ")
                .replace(" \n", "\n")
                .strip();
    }
}
