package dev.sluice.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.Processes;
import dev.sluice.testing.Upstream;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The same app in a process of its own, without the jars of Spring Security and Nimbus. */
class WithoutSpringSecurityTest {

    @TempDir
    Path directory;

    @AutoClose
    final Upstream upstream = new Upstream();

    private final int port = Loopback.freePort();

    @Test
    void itLimitsAsEver() {
        Process app = start("--sluice.store=memory");
        try {
            Client client = new Client(port).with("Authorization: Bearer e.e.e");
            await().atMost(Duration.ofMinutes(2)).ignoreExceptions().until(() -> client.status("GET /no-route") == 404);

            assertThat(client.statuses(6, "GET /api/a")).containsExactly(200, 200, 200, 200, 200, 429);
        } finally {
            app.destroyForcibly().onExit().join();
        }
    }

    @Test
    void verifyingJwtsNamesTheDependencyThatItNeeds() throws IOException {
        Process app = start("--spring.security.oauth2.resourceserver.jwt.jwk-set-uri=" + upstream.url());

        assertThat(app.onExit().orTimeout(2, TimeUnit.MINUTES).join().exitValue())
                .isEqualTo(1);
        assertThat(Files.readString(directory.resolve("log")))
                .contains("add the dependency org.springframework.security:spring-security-oauth2-jose");
    }

    private Process start(String argument) {
        String jars = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .filter(jar -> !jar.matches(".*(security|nimbus)[\\w.-]*\\.jar"))
                .collect(Collectors.joining(File.pathSeparator));
        return Processes.start(new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-cp",
                        jars,
                        HostApp.class.getName(),
                        "--server.port=" + port,
                        "--upstream=" + upstream.url(),
                        argument)
                .redirectErrorStream(true)
                .redirectOutput(directory.resolve("log").toFile()));
    }
}
