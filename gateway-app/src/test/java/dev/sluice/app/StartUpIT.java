package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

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

    @Test
    void aMisspeltFilterInApplicationYmlStopsIt() throws Exception {
        Files.writeString(directory.resolve("application.yml"), """
                spring.cloud.gateway.server.webflux.routes:
                  - {id: api, uri: "http://127.0.0.1:1", predicates: [Path=/**], filters: [IpRateLimt=5/s]}
                """);

        assertStops(Jar.run(directory), "IpRateLimt");
    }

    @Test
    void anArgumentOutsideArgsStopsIt() throws Exception {
        Files.writeString(directory.resolve("application.yml"), """
                spring.cloud.gateway.server.webflux.routes:
                  - {id: api, uri: "http://127.0.0.1:1", predicates: [Path=/**], filters: [{name: IpRateLimit, limit: 5/s}]}
                """);

        assertStops(Jar.run(directory), "routes[0].filters[0].limit: unknown field");
    }

    @Test
    void havingNoRouteStopsIt() throws Exception {
        assertStops(Jar.run(directory), "--upstream");
    }

    @Test
    void managementNeverSharesTheTrafficPort() throws Exception {
        assertStops(new Jar(directory, "run", "--port", "8081"), "both traffic and management");
    }

    private static void assertStops(Jar jar, String... messages) throws InterruptedException {
        try (jar) {
            assertThat(jar.exitCode()).isEqualTo(1);
            assertThat(jar.output()).contains(messages).doesNotContain("\tat ", "Exception");
        }
    }
}
