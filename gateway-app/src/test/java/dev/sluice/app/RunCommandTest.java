package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Loopback;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@ExtendWith(OutputCaptureExtension.class)
@Tag("slow")
class RunCommandTest {

    @TempDir
    Path directory;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            [{id: api, uri: "http://127.0.0.1:1", predicates: [Path=/**], filters: [IpRateLimt=5/s]}]                  | IpRateLimt
            [{id: api, uri: "http://127.0.0.1:1", predicates: [Path=/**], filters: [{name: IpRateLimit, limit: 5/s}]}] | routes[0].filters[0].limit: unknown field
            []                                                                                                         | --upstream
            """)
    void aMistakeInTheRoutesStopsIt(String routes, String message, CapturedOutput output) throws IOException {
        Path file = Files.writeString(
                directory.resolve("application.yml"), "spring.cloud.gateway.server.webflux.routes: " + routes);

        assertStops(
                output,
                message,
                "--port=0",
                "--management.server.port=-1",
                "--spring.config.additional-location=file:" + file);
    }

    @Test
    void aMistypedSecretIsNotPrinted(CapturedOutput output) throws IOException {
        Path file = Files.writeString(directory.resolve("application.yml"), "sluice.admin:\n  token: hunter2: x");
        assertStops(output, "not valid YAML at line 2, column 17", "--spring.config.additional-location=file:" + file);
        assertThat(output.getAll() + Cli.run(Map.of(), "run", "--sluice.admin.token:hunter2"))
                .contains("Unknown option")
                .doesNotContain("hunter2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"--shed", "--shed=shadow"})
    void sheddingNeedsAnUpstream(String option) {
        assertThat(Cli.run(Map.of(), "run", option).output()).contains("--shed goes with --upstream");
    }

    @Test
    void managementNeverSharesTheTrafficPort(CapturedOutput output) {
        assertStops(output, "both traffic and management", "--port=8081");
    }

    private static void assertStops(CapturedOutput output, String message, String... arguments) {
        String[] command = Stream.concat(Stream.of("run", "--server.address=" + Loopback.HOST), Stream.of(arguments))
                .toArray(String[]::new);

        assertThat(Cli.run(Map.of(), command).exitCode()).isEqualTo(1);
        assertThat(output.getAll()).contains(message).doesNotContain("\tat ", "Exception");
    }
}
