package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command {@code check}, on an {@code application.yml}. */
class CheckRoutesTest {

    @TempDir
    Path directory;

    @Test
    void theRoutesOfTheManifestsAndOfAHostAppPass() throws IOException {
        assertThat(Cli.run(Map.of(), "check", "../k8s/base/application.yml").ok())
                .isEqualTo("OK: 1 route\n");
        assertThat(check("""
                spring:
                  cloud.gateway.server.webflux:
                    default-filters: [IpRateLimit, MyOwn=1]
                    routes:
                      - id: a
                        uri: ${API}
                        predicates: [MyOwn=2]
                        filters:
                          - IpRateLimit=${RATE:20/s},40
                          - name: KeyRateLimit
                            args: {limit: 5/m, by: [key, "header:X-A"], exempt: "plan:paid"}
                          - Idempotency=required
                """).ok()).isEqualTo("OK: 13 limits, 3 plans, 0 tenants, 0 keys, 1 route\n");
    }

    @Test
    void everyMistakeIsReportedWithItsLine() throws IOException {
        Cli run = check("""
                spring.cloud.gateway.server.webflux.routes:
                  - id: a
                    uri: http://api
                    filters:
                      - IpRateLimit=20/x
                      - KeyRateLimt
                      - {name: EndpointRateLimit, args: {limt: 5/m}}
                      - LoadShedding
                      - IpRateLimit=${RATE}
                  - uri: http://api
                    filters: [IpRateLimit=5/s]
                  - id: c
                    uri: http://api
                    filters: [{name: LoadShedding, args: {max: 5}}]
                  - id: d
                    uri: http://other
                    filter: [IpRateLimit]
                    filters: [{name: IpRateLimit, args: {limit: 5/s, exempt: "plan:pad"}}]
                ---
                spring.cloud.gateway.routes:
                  - id: e
                """);

        assertThat(run.exitCode()).isOne();
        assertThat(run.output())
                .containsPattern("yml:5: error: route \"a\", IpRateLimit: limit: .*unit of time")
                .containsPattern("yml:6: error: .*did you mean \"KeyRateLimit\"")
                .containsPattern("yml:7: error: .*did you mean \"limit\"")
                .containsPattern("yml:9: warning: IpRateLimit is not checked")
                .containsPattern("yml:10: error: .*Give the route an id")
                .containsPattern("yml:12: error: .*share one queue")
                .containsPattern("yml:15: error: .*did you mean \"paid\"")
                .containsPattern("yml:17: error: routes\\[3].filter.*unknown field")
                .containsPattern("yml:21: error: Gateway does not read this")
                .contains("Invalid: 8 errors, 1 warning");
    }

    @Test
    void aRouteNeedsAUri() throws IOException {
        assertThat(check("spring.cloud.gateway.server.webflux.routes:\n  - {id: a, filters: [IpRateLimit]}")
                        .output())
                .contains("application.yml:2: error: route \"a\" needs a uri");
    }

    @Test
    void whatIsNotYamlIsAnError() throws IOException {
        assertThat(check("spring:\n  a: [b\n  c: d").output()).contains("application.yml:3: error: not valid YAML");
    }

    private Cli check(String text) throws IOException {
        Path file = Files.writeString(directory.resolve("application.yml"), text);
        return Cli.run(Map.of(), "check", "../policies/examples/starter", file.toString());
    }
}
