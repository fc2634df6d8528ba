package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The command {@code check}, on an {@code application.yml}. */
class CheckRoutesTest {

    @TempDir
    Path directory;

    @Test
    void theRoutesOfTheManifestsAndOfAHostAppPass() throws IOException {
        assertThat(Cli.run(Map.of(), "check", "../k8s/overlays/trial/routes.yml")
                        .ok())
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
                """, "--host-app").ok()).isEqualTo("OK: 13 limits, 3 plans, 0 tenants, 0 keys, 1 route\n");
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
                .containsPattern("yml:21: error: Gateway does not read .*server.webflux.routes")
                .containsPattern("yml:2: error: route \"a\" needs a predicate")
                .contains("Invalid: 12 errors, 1 warning");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            lb://orders | Path=/a   | StripPrefix=1         | Use the service's DNS name
            grpc://a:1  | Path=/a   | StripPrefix=1         | expected a uri that starts with http://
            http://a    | Pth=/a    | StripPrefix=1         | did you mean "Path"
            http://a    | After=now | StripPrefix=1         | could not be parsed
            http://a    | Path=/a   | LocalResponseCache=1m | sluice.jar has no filter "LocalResponseCache"
            http://a    | Path=/a   | RequestRateLimiter    | use IpRateLimit or KeyRateLimit
            http://a    | Path=/a   | AddRequestHeader=a    | value must not be empty
            """)
    void whatTheJarCannotRunIsAnErrorUnlessTheRoutesAreAHostApps(
            String uri, String predicate, String filter, String message) throws IOException {
        String routes =
                "spring.cloud.gateway.server.webflux.routes: [{id: a, uri: '%s', predicates: [%s], filters: [%s]}]"
                        .formatted(uri, predicate, filter);

        assertThat(check(routes).output()).contains(message, "Invalid: 1 error");
        assertThat(check(routes, "--host-app").ok()).contains("1 route");
    }

    @Test
    void gatewaysOwnFiltersAndPredicatesPass() throws IOException {
        assertThat(check("""
                        spring.cloud.gateway.server.webflux.routes:
                          - id: a
                            uri: no://op
                            predicates: ["Path=/a/{b}", Method=GET, "Weight=g,1", "Host=${HOST}", "After=2020-01-01T00:00:00Z", RemoteAddr=10.0.0.0/8]
                            filters: [CircuitBreaker=api, Retry=2, RequestSize=5MB, SecureHeaders, SetStatus=204, RemoveJsonAttributesResponseBody=a]
                          - {id: b, uri: "lb://b", enabled: false, predicates: [Path=/b]}
                        """).ok()).contains("2 routes");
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

    private Cli check(String text, String... options) throws IOException {
        Path file = Files.writeString(directory.resolve("application.yml"), text);
        return Cli.run(
                Map.of(),
                Stream.concat(Stream.of("check", "../policies/examples/starter", file.toString()), Stream.of(options))
                        .toArray(String[]::new));
    }

    @Test
    void aHostAppsKeyResolverIsTakenOnTrust() throws IOException {
        assertThat(check("""
                spring.cloud.gateway.server.webflux.routes:
                  - {id: a, uri: "http://api", predicates: [Path=/**], filters: [{name: KeyRateLimit, args: {limit: 1/m, key-resolver: "#{@users}"}}]}
                """, "--host-app").ok()).endsWith("1 route\n");
    }
}
