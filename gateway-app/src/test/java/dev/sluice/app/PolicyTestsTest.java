package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.policy.Digests;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The command {@code test}. */
class PolicyTestsTest {

    @TempDir
    Path directory;

    @BeforeEach
    void writeThePolicy() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), """
                plans:
                  anonymous: reject
                  pro:
                    hourly: {limit: 2/h, refund-on: 5xx}
                endpoints:
                  units: {match: /units, by: ip, limit: 10/h, cost: "response-header:X-Cost", when: {host: api.test}}
                  login: {match: POST /login, by: "body:name", limit: 9/h}
                  large: {match: /chat, when: {model: big*}, limit: 0/h}
                """);
        Files.writeString(
                directory.resolve("acme.yaml"),
                "{tenant: acme, plan: pro, keys: [{id: ci, sha256: %s, expires: 2024-02-01}]}"
                        .formatted(Digests.ofKey("a")));
        Files.createDirectory(directory.resolve("tests"));
    }

    @Test
    void everyExamplePassesItsCasesWhichCheckDoesNotMind() throws IOException {
        try (Stream<Path> examples = Files.list(Path.of("../policies/examples"))) {
            assertThat(examples).isNotEmpty().allSatisfy(example -> {
                assertThat(Cli.run(Map.of(), "test", example.toString()).ok()).startsWith("OK: ");
                assertThat(Cli.run(Map.of(), "check", example.toString()).ok()).doesNotContain("not read");
            });
        }
    }

    @Test
    void refundsReportedCostsAndExpiryCountAsInTheGateway() throws IOException {
        assertThat(test("""
                - name: all
                  tenant: acme
                  send: GET /
                  steps:
                    - {status: 503, times: 9, expect: admitted}
                    - {send: GET /units, headers: {Host: api.test}, reported-cost: 10, expect: admitted}
                    - {send: GET /units, headers: {Host: api.test}, expect: refused, refused-by: units}
                    - {send: GET /units, expect: admitted, remaining: {hourly: 0}}
                    - {wait: 31d, expect: rejected}
                """).ok()).isEqualTo("OK: 1 case\n");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            times: 3, expect: admitted                            | a: expected 3 admitted, found 2 admitted and 1 refused. Request 3 was refused by hourly, with a wait of 1800s.
            expect: refused                                       | a: expected 1 refused, found 1 admitted. Request 1 was admitted.
            expect: admitted, refused-by: hourly                  | a: expected a refusal by hourly, but the last request was admitted.
            times: 3, expect: {admitted: 2, refused: 1}, retry-after: 1h | a: expected a wait of 3600s, but
            expect: admitted, remaining: {hourly: 2}              | a: expected 2 requests to remain of hourly, found 1 request
            expect: admitted, remaining: {units: 2}               | a: the limit units does not cover the last request
            expect: admitted, refused-by:                         | error: [0].steps[0].refused-by: expected a limit's name
            times: 2                                              | error: [0].steps[0]: missing field "expect"
            expect: admited                                       | error: [0].steps[0].expect: "admited": did you mean "admitted"?
            times: 3, expect: {admitted: 2}                       | error: [0].steps[0].expect: these have to add up
            expect: refused, refused-by: horly                    | error: [0].steps[0].refused-by: "horly": unknown limit; did you mean "hourly"?
            expect: admitted, tenant: acne                        | error: [0].steps[0].tenant: no file has this tenant
            expect: admitted, key: cd                             | error: [0].steps[0].key: unknown key
            expect: admitted, wait: 5                             | error: [0].steps[0].wait: "5": expected a unit of time
            expect: admitted, times: 1_000_000_000                | error: [0].steps[0]: expected at most
            """)
    void aFailureHasItsFileAndLine(String step, String message) throws IOException {
        Cli run = test("- name: a\n  tenant: acme\n  steps:\n    - {send: GET /, " + step + "}");

        assertThat(run.exitCode()).isOne();
        assertThat(run.output()).contains(directory.resolve("tests/a.yaml") + ":4: " + message);
    }

    @Test
    void aBodyIsReadAsInTheGatewayAndAStepAddsToItsCase() throws IOException {
        assertThat(test("""
                - name: bodies
                  tenant: acme
                  send: POST /login
                  body: {name: ana}
                  headers: {Host: api.test}
                  steps:
                    - {send: "POST /login?name=bo", expect: rejected}
                    - {body: {name: %s}, expect: rejected}
                    - {bytes: 65KB, headers: {Content-Type: application/x-www-form-urlencoded}, expect: rejected}
                    - {headers: {Content-Encoding: gzip}, expect: rejected}
                    - {body: {password: a}, bytes: 9MB, expect: admitted}
                    - {send: POST /chat, body: {model: big-1}, expect: refused, refused-by: large}
                    - {send: GET /units, headers: {Accept: a}, expect: admitted, remaining: {units: 9}}
                """.formatted("a".repeat(321))).ok()).isEqualTo("OK: 1 case\n");
    }

    @Test
    void havingNothingToRunIsAFailure() throws IOException {
        assertThat(test("# nothing"))
                .returns(1, Cli::exitCode)
                .extracting(Cli::output)
                .asString()
                .contains("no case");
        assertThat(test("- {name: a, steps: []}").exitCode()).isOne();
    }

    private Cli test(String cases) throws IOException {
        Files.writeString(directory.resolve("tests/a.yaml"), cases);
        return Cli.run(Map.of(), "test", directory.toString());
    }

    @Test
    void aCaseCanWaitPauseAndActAndTheOtherCommandsKnowOfThat() throws IOException {
        Path before = Files.createDirectory(directory.resolve("before"));
        String platform = """
plans: {anonymous: reject, pro: {sms: {match: [POST /sms, action:sms], by: tenant, limit: 100/month}}}
endpoints:
  vendor: {match: /v1/**, by: global, limit: 2/10s, algorithm: sliding-log%s}
""";
        Files.writeString(before.resolve("platform.yaml"), platform.formatted(""));
        Files.writeString(directory.resolve("platform.yaml"), platform.formatted(", wait: 20s, pause-on: 429"));

        assertThat(test("""
- name: waits
  tenant: acme
  send: GET /v1/a
  steps:
    - {expect: admitted, waited: 0s}
    - {times: 5, expect: admitted, waited: 20s}
    - {times: 5, expect: {admitted: 4, refused: 1}, refused-by: vendor}
    - {wait: 1m, status: 429, reported-retry-after: 15s, expect: admitted}
    - {expect: admitted, waited: 15s}
    - {send: "action:sms", cost: 40, reported-cost: 10, expect: admitted, remaining: {sms: 60}}
    - {send: POST /sms, expect: admitted, remaining: {sms: 89}}
""").ok()).isEqualTo("OK: 1 case\n");
        assertThat(test("- {name: a, tenant: acme, steps: [{send: GET /v1/a, times: 3, expect: admitted, waited: 1s}]}")
                        .output())
                .contains("to wait 1s, but it waited 10s");
        assertThat(Cli.run(Map.of(), "diff", before.toString(), directory.toString())
                        .output())
                .contains("wait", "20 seconds", "pause-on");
        assertThat(Cli.run(Map.of(), "docs", "--policies", directory.toString()).ok())
                .contains("waits its turn, for up to 20 seconds", "the action sms");
        assertThat(Cli.run(
                                Map.of(),
                                "explain",
                                "action:sms",
                                "--tenant",
                                "acme",
                                "--cost",
                                "101",
                                "--policies",
                                directory.toString())
                        .ok())
                .contains("429 Refused by sms");
        assertThat(Cli.run(Map.of(), "check", "--decide-for", "nginx", "--proxy-fails-closed", directory.toString())
                        .output())
                .contains("more than 2 seconds for its queue");
    }
}
