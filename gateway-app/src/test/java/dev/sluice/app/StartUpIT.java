package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Processes;
import dev.sluice.testing.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StartUpIT {

    @TempDir
    Path directory;

    @Test
    void anInvalidPlatformFileStopsItWithTheMessageAlone() throws Exception {
        Path policies = Files.createDirectory(directory.resolve("policies"));
        Files.writeString(policies.resolve("platform.yaml"), "ip:\n  edge: {limt: 5/s}\n  other: 5/M\n");

        assertStops(
                Jar.run(directory, "--policies", "policies", "--upstream", "http://127.0.0.1:1"),
                "platform.yaml:2: error",
                "platform.yaml:3: error");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            default-filters: [IpRateLimit=2/h]                                          | spring.cloud.gateway.server.webflux.default-filters
            server.webflux.routes: [{id: a, uri: "lb://orders", predicates: [Path=/a]}] | no service discovery
            server.webflux.default-filters: [TokenRelay]                                | has no filter "TokenRelay"
            """)
    void whatWouldBeSilentlyOffStopsIt(String setting, String message) throws Exception {
        Files.writeString(directory.resolve("application.yml"), "spring.cloud.gateway." + setting);
        Path policies = Files.createDirectory(directory.resolve("policies"));
        Files.writeString(policies.resolve("platform.yaml"), "ip: {edge: 5/s}");

        assertStops(Jar.run(directory, "--policies", "policies", "--upstream", "http://127.0.0.1:1"), message);
    }

    @ParameterizedTest
    @ValueSource(strings = {"--upstream=http://127.0.0.1:1", "--decide-for=nginx"})
    void theWarmUpPassesTheLimitsAndLeavesNoTrace(String mode) throws Exception {
        Path policies = Files.createDirectory(directory.resolve("policies"));
        Files.writeString(policies.resolve("platform.yaml"), "ip: {edge: 5/month}");
        try (RedisServer redis = RedisServer.started();
                Jar jar = Jar.run(
                        directory,
                        mode,
                        "--policies=policies",
                        "--redis=" + redis.url(),
                        "--sluice.edge.warm-up=2s",
                        "--sluice.trusted-proxies=127.0.0.1",
                        "--sluice.edge.max-connections=1",
                        "--sluice.edge.max-requests=1",
                        "--sluice.access-log.enabled=true",
                        "--logging.level.dev.sluice.edge.route=debug")) {
            assertThat(jar.management().send("GET /actuator/prometheus").body())
                    .doesNotContain("sluice_decisions_total");
            assertThat(jar.output())
                    .contains("statuses: [200, 429]")
                    .doesNotContain("request_id", "ERROR", "to stay within");
            await().until(() -> redis.commands().keys("sluice:1:{*").isEmpty());
        }
    }

    private static void assertStops(Jar jar, String... messages) throws InterruptedException {
        try (jar) {
            assertThat(jar.exitCode()).isEqualTo(1);
            assertThat(jar.output()).contains(messages).doesNotContain("\tat ", "Exception");
        }
    }

    @Test
    void theJarRunsWithoutBeingExtracted() throws IOException {
        assertThat(Processes.outputOf(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-jar",
                        "target/sluice.jar",
                        "check",
                        "../k8s/overlays/trial/routes.yml"))
                .isEqualTo("OK: 1 route\n");
    }
}
