package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.policy.Digests;
import dev.sluice.testing.MountedVolume;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class DiffTest {

    private static final String PLATFORM = """
            ip: {edge: 100/s}
            plans:
              anonymous: {hourly: 60/h}
              free: {hourly: 100/h}
              pro: {hourly: 1000/h}
            endpoints:
              search: {match: [GET /search, GET /find], limit: 30/m, by: [tenant, ip]}
            """;
    private static final String TENANTS = String.join(
            "\n---\n",
            MountedVolume.tenant("acme", "pro", "a"),
            MountedVolume.tenant("bolt", "pro", "b"),
            MountedVolume.tenant("core", "free", "c"),
            "{tenant: dune, plan: pro, limits: {hourly: 5000/h}}");

    @TempDir
    Path directory;

    @Test
    void everyKindOfPriceIsCompared() throws IOException {
        String prices = "prices: {currency: USD, models: {a: {input: 1, output: 2, search: 7, tiers: {flex: 0.5}, "
                + "long-context: {above: 9, input: 3, output: 4}}}}\n";

        assertThat(diff(prices + PLATFORM, TENANTS).ok()).contains("search", "7.00", "tier flex", "long-context above");
    }

    @Test
    void aTeamsNumberAndAFileWithoutAPlanAreCompared() throws IOException {
        assertThat(diff(
                                PLATFORM,
                                TENANTS.replace(
                                        "{tenant: dune, plan: pro,",
                                        "{tenant: dune, teams: {a: {limits: {hourly: 7/h}}},"))
                        .ok())
                .contains(
                        "No limit changes for a whole tenant. 1 change to teams and own numbers.",
                        "dune: plan: pro -> unset",
                        "dune, team a: added (limit hourly: 7/hour)");
    }

    @Test
    void anotherSpellingChangesNothing() throws IOException {
        String respelt = PLATFORM.replace("100/s", "{limit: 100 per second, burst: 100, algorithm: token-bucket}")
                .replace("[GET /search, GET /find]", "[get /Find/, GET /search, HEAD /search]")
                .replace("[tenant, ip]", "[ip, tenant]");

        assertThat(diff(respelt, TENANTS).ok()).isEqualTo("Nothing changes.\n");
        assertThat(diff(respelt, TENANTS, "--json").json().get("changed").asBoolean())
                .isFalse();
    }

    @Test
    void aPlansChangeReachesItsTenantsButForOneWithItsOwnNumber() throws IOException {
        assertThat(diff(PLATFORM.replace("1000/h", "2000/h"), TENANTS).ok()).isEqualTo("""
                1 change to limits, for 2 tenants with a file. Keys: 0 added, 0 removed.

                Limits:

                - hourly, on pro (acme, bolt): limit: 1,000 requests per hour -> 2,000 requests per hour
                """);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            30/m             | 40/m                                | false | limit
            30/m             | 30/m, burst: 5                      | false | burst
            30/m             | 30/h                                | true  | limit
            30/m             | 30/m, algorithm: fixed-window       | true  | algorithm
            [tenant, ip]     | tenant                              | true  | by
            GET /find        | GET /look                           | false | match
            30/m             | 30/m, except: /find/a               | false | except
            30/m             | 30/m, when: {host: a}               | false | when
            30/m             | 30/m, exempt: 10.0.0.0/8            | false | exempt
            30/m             | 30/m, refund-on: 5xx                | false | refund-on
            30/m             | 30/m, warn-at: 80%                  | false | warn-at
            30/m             | 30/m, block-for: 1h                 | false | block-for
            30/m             | 30/m, mode: shadow                  | false | mode
            30/m             | 30/m, on-store-failure: closed      | false | on-store-failure
            30/m             | 30/m, cost: duration-ms, reserve: 2 | false | limit cost reserve
            """)
    void everyFieldShowsAndSomeStartTheCountersAfresh(String old, String next, boolean afresh, String fields)
            throws IOException {
        JsonNode limits =
                diff(PLATFORM.replace(old, next), TENANTS, "--json").json().get("limits");

        assertThat(limits).hasSize(1);
        assertThat(limits.findValuesAsString("field")).containsExactly(fields.split(" "));
        assertThat(limits.at("/0/afresh").asBoolean()).isEqualTo(afresh);
        assertThat(limits.at("/0/tenants")).hasSize(4);
    }

    @Test
    void tenantsKeysAndSettingsComeAndGo() throws IOException {
        String tenants = String.join(
                "\n---\n",
                MountedVolume.tenant("acme", "free", "a"),
                MountedVolume.tenant("bolt", "pro", "rotated"),
                "{tenant: dune, plan: pro, limits: {hourly: unlimited}}",
                "{tenant: \"<b>*\", plan: free}");

        assertThat(diff(
                                "time-zone: Europe/Berlin\n" + PLATFORM.replace("{hourly: 60/h}", "reject"),
                                tenants,
                                "--markdown")
                        .ok())
                .contains(
                        "Keys: 1 added, 2 removed",
                        "- hourly, for acme: limit: 1,000 requests per hour -\\> 100 requests per hour",
                        "- hourly, for dune: removed",
                        "- acme: plan: pro -\\> free",
                        "- core: removed",
                        "- \\<b\\>\\*: added",
                        Digests.ofKey("rotated").substring(0, 8) + ": added",
                        "are let in -\\> get a 401; time-zone: UTC -\\> Europe/Berlin")
                .doesNotContain(Digests.ofKey("rotated"));
    }

    @Test
    void aLimitReachesOnlyThoseThatAreNotExempt() throws IOException {
        String exempting = PLATFORM.replace("30/m", "30/m, exempt: 'plan:pro'");
        String old = write(exempting, TENANTS);

        assertThat(diff(exempting, TENANTS).ok()).contains("search, on pro (acme, bolt, dune): removed");
        assertThat(Cli.run(Map.of(), "diff", old, write(exempting.replace("30/m", "40/m"), TENANTS))
                        .ok())
                .contains("search, on anonymous, free (core)");
        assertThat(Cli.run(
                                Map.of(),
                                "diff",
                                old,
                                write(exempting, TENANTS.replace("dune, plan: pro", "dune, plan: free")))
                        .ok())
                .contains("search, for dune: added");
    }

    @Test
    void aPatternWithACommaIsNotTwo() throws IOException {
        UnaryOperator<String> with = patterns -> PLATFORM.replace("30/m", "30/m, when: {header:A: " + patterns + "}");

        assertThat(Cli.run(Map.of(), "diff", write(with.apply("'a, b'"), TENANTS), write(with.apply("[a, b]"), TENANTS))
                        .ok())
                .contains("header:a is \"a, b\" -> header:a is \"a\" or \"b\"");
    }

    @Test
    void aPolicyWithAnErrorIsNotCompared() throws IOException {
        Cli run = diff(PLATFORM, TENANTS.replace("5000/h", "5000"));

        assertThat(run.exitCode()).isOne();
        assertThat(run.output()).contains("tenants.yaml:").doesNotContain("Keys");
    }

    private Cli diff(String platform, String tenants, String... options) throws IOException {
        return Cli.run(
                Map.of(),
                Stream.concat(Stream.of("diff", write(PLATFORM, TENANTS), write(platform, tenants)), Stream.of(options))
                        .toArray(String[]::new));
    }

    private String write(String platform, String tenants) throws IOException {
        Path policy = Files.createTempDirectory(directory, "policy");
        Files.writeString(policy.resolve("platform.yaml"), platform);
        Files.writeString(policy.resolve("tenants.yaml"), tenants);
        return policy.toString();
    }
}
