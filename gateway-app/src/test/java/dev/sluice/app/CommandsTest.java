package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.policy.load.PolicyLoader;
import dev.sluice.request.Caller;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class CommandsTest {

    private static final String PLATFORM = "ip: {edge: 10/s}\nplans: {anonymous: reject, pro: {hourly: 100/h}}";

    @TempDir
    Path directory;

    private String output;

    @Test
    void checkCountsWhatAValidPolicyHolds() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), PLATFORM);

        assertThat(sluice("check", directory.toString())).isZero();
        assertThat(output).isEqualTo("OK: 2 limits, 2 plans, 0 tenants, 0 keys\n");
    }

    @Test
    void checkFailsOnAnErrorInAnyFileButNotOnAWarning() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), PLATFORM);
        Path tenant = Files.writeString(
                directory.resolve("acme.yaml"), "tenant: acme\nplan: pro\nlimits: {hourly: 100000/h}");
        assertThat(sluice("check", directory.toString())).isZero();
        assertThat(output)
                .startsWith(tenant + ":3: warning: one address cannot reach")
                .endsWith("1 warning\n");

        Files.writeString(tenant, "tenant: acme\nplan: pr0");
        assertThat(sluice("check", directory.toString(), "--json")).isEqualTo(1);
        JsonNode report = JsonMapper.shared().readTree(output);
        assertThat(report.get("valid").asBoolean()).isFalse();
        assertThat(report.at("/problems/0/line").asInt()).isEqualTo(2);
        assertThat(report.at("/problems/0/field").asString()).isEqualTo("plan");
    }

    @Test
    void aNewKeyWorksWithTheEntryThatIsPrintedForIt() throws IOException {
        assertThat(sluice("key", "--id", "ci")).isZero();
        String printed = output;
        String secret = printed.lines()
                .filter(line -> line.contains("sluice_"))
                .findFirst()
                .orElseThrow()
                .strip();
        Files.writeString(directory.resolve("platform.yaml"), PLATFORM);
        Files.writeString(
                directory.resolve("acme.yaml"),
                "tenant: acme\nplan: pro\n" + printed.substring(printed.indexOf("keys:")));

        assertThat(PolicyLoader.load(directory).orThrow().ownerOf(secret, Instant.EPOCH))
                .isEqualTo(Caller.ofKey("acme", "pro", "ci"));
        assertThat(sluice("key", "--json")).isZero();
        assertThat(JsonMapper.shared().readTree(output).get("key").asString())
                .hasSameSizeAs(secret)
                .isNotEqualTo(secret);
    }

    @Test
    void explainWorksWithoutAGateway() {
        assertThat(sluice(
                        "explain",
                        "POST",
                        "/api/login",
                        "--policies",
                        "../k8s/overlays/trial/policies",
                        "--tenant",
                        "acme",
                        "--ip",
                        "203.0.113.7"))
                .isZero();
        assertThat(output)
                .containsPattern("hourly +50000 requests per hour .*acme.yaml:15")
                .contains("login", "Admitted, if there is quota left in edge");

        assertThat(sluice("explain", "GET", "/", "--policies", "../k8s/overlays/trial/policies", "--tenant", "acne"))
                .isOne();
        assertThat(output).isEqualTo("Unknown tenant \"acne\"; did you mean \"acme\"?\n");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        chek                                    | Did you mean: sluice check
        check                                   | Missing required parameter
        key --id a,b                            | expected a name
        run --upstraem=http://localhost:1       | --upstream
        run --upstream localhost:3000           | expected a URL
        run --upstream http://localhost:1/api   | without a path
        run --port 70000                        | 0 to 65535
        status                                | Set SLUICE_ADMIN_TOKEN
            run stray                               | stray
        """)
    void wrongUsageExitsWithTwo(String arguments, String message) {
        assertThat(sluice(arguments.split(" ", -1))).isEqualTo(2);
        assertThat(output).contains(message);
    }

    private int sluice(String... arguments) {
        Cli run = Cli.run(Map.of(), arguments);
        output = run.output();
        return run.exitCode();
    }
}
