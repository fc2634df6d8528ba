package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Loopback;
import dev.sluice.testing.Processes;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The interoperability suite of grpc-java, directly and through the built jar. {@code bin/drills} runs it. */
class InteropDrill {

    private static final int ROUNDS = 10;

    @TempDir
    static Path directory;

    @BeforeAll
    static void prepare() throws IOException {
        Files.writeString(
                Files.createDirectory(directory.resolve("platform")).resolve("platform.yaml"),
                "ip: {calls: 1000/s, slots: {in-flight: 100}}");
        Processes.outputOf(
                "mvn",
                "--batch-mode",
                "--quiet",
                "--file",
                "src/test/resources/interop/pom.xml",
                "dependency:copy-dependencies",
                "-DoutputDirectory=" + directory.resolve("lib"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"netty", "okhttp"})
    void whatPassesDirectlyPassesThroughTheGatewayEveryTime(String transport) throws IOException {
        int port = Loopback.freePort();
        try (Jar gateway = Jar.run(directory, "--upstream", Loopback.url(port), "--policies", "platform")) {
            List<String> rounds = Processes.outputOf(
                            Path.of(System.getProperty("java.home"), "bin", "java")
                                    .toString(),
                            "--class-path",
                            directory.resolve("lib/*").toString(),
                            "src/test/resources/interop/Interop.java",
                            transport,
                            "" + port,
                            "" + URI.create(gateway.client().url()).getPort(),
                            "" + ROUNDS)
                    .lines()
                    .filter(line -> line.startsWith("passed "))
                    .toList();

            List<String> direct =
                    List.of(rounds.get(0).substring("passed ".length()).split(" "));
            System.out.println("DRILL interop, " + transport + ": " + direct.size() + " cases pass directly");
            assertThat(direct).hasSizeGreaterThan(20);
            assertThat(rounds)
                    .hasSize(1 + ROUNDS)
                    .allSatisfy(round -> assertThat(round.split(" ")).containsAll(direct));
            gateway.assertCalm();
        }
    }
}
