package dev.sluice.cli.replay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.cli.accesslog.Entry;
import dev.sluice.cli.accesslog.Logs;
import dev.sluice.cli.replay.ScriptedGateway.Call;
import dev.sluice.internal.admin.Arguments;
import dev.sluice.internal.admin.CallerArguments;
import dev.sluice.internal.admin.Explanation;
import dev.sluice.internal.admin.ExternalCallers;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.PolicyLoader;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.MountedVolume;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;
import tools.jackson.databind.JsonNode;

/** The gateway, {@code explain} just before each request, and {@code replay} of the gateway's own log all decide alike. */
@Tag("slow")
class AgreementTest {

    private static final List<String> PREFLIGHT =
            List.of("Origin: https://app.example", "Access-Control-Request-Method: PUT");
    private static final String BLOCKED = "192.0.2.9";

    @TempDir
    static Path directory;

    @AutoClose
    static ScriptedGateway gateway;

    @BeforeAll
    static void start() throws IOException {
        gateway = new ScriptedGateway(directory);
    }

    /** A request is a method, a path, and then any of: a key, "preflight", "blocked". */
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        a 401 is not refunded        | {limit: 3/h, refund-on: 4xx}                | reject    | GET /, GET /, GET /, GET /, GET /                 | 401 401 401 429 429
        an upstream's 404 is         | {limit: 1/h, refund-on: 4xx}                | reject    | GET /missing a, GET /missing a, GET / a, GET / a  | 404 404 200 429
        a preflight needs no key     | 9/h                                         | reject    | OPTIONS / preflight, OPTIONS /                    | 200 401
        a free method passes a block | {limit: 1/h, cost: {GET: 0}, block-for: 1h} | unlimited | POST /, POST /, GET /, POST /                     | 200 429 200 429
        a block holds on any route   | 9/h                                         | unlimited | GET /limits, GET /limits blocked, GET /open blocked | 200 429 429
        the status route needs a key | {limit: 2/h, refund-on: 4xx}                | reject    | GET /limits, GET /limits a, GET /limits a         | 401 200 429
        also behind another filter   | {limit: 2/h, refund-on: 4xx}                | reject    | GET /shielded, GET /shielded, GET /shielded       | 401 401 429
        nothing fits                 | 0/s                                         | unlimited | GET /, GET / a                                    | 429 429
        an unclear path is charged   | 1/h                                         | unlimited | GET /a/;/../b a, GET / a                          | 400 429
        a 401 frees its slot         | {in-flight: 1}                              | reject    | GET /, GET /, GET / a                             | 401 401 200
        """)
    void onEachCase(String name, String ipLimit, String anonymous, String requests, String statuses)
            throws IOException {
        String platform = "{ip: {edge: " + ipLimit + "}, plans: {anonymous: " + anonymous + ", pro: unlimited}}";

        assertThat(assertAllAgree(
                        platform,
                        Stream.of(requests.split(", ")).map(AgreementTest::call).toList(),
                        () -> 5))
                .map(String::valueOf)
                .containsExactly(statuses.split(" "));
    }

    @Test
    void onRandomPoliciesAndRequests() throws IOException {
        Random random = new Random(14);
        Set<Integer> seen = new TreeSet<>();
        for (int i = 0; i < 25; i++) {
            String platform = """
                    ip: {edge: %s}
                    plans: {anonymous: %s, pro: {hourly: %s}}
                    endpoints: {search: %s}
                    """.formatted(
                            anyLimit(random, oneOf(random, "", "exempt: 'plan:pro'", "except: GET /search")),
                            oneOf(random, "reject", "unlimited", "{hourly: " + anyLimit(random, "") + "}"),
                            anyLimit(random, oneOf(random, "", "by: tenant")),
                            anyLimit(
                                    random,
                                    "match: '" + oneOf(random, "/search", "POST /search", "OPTIONS /search", "/**")
                                            + "', by: " + oneOf(random, "ip", "key", "global")));
            List<Call> calls = Stream.generate(() -> anyCall(random)).limit(24).toList();

            seen.addAll(assertAllAgree(platform, calls, () -> 5 + random.nextInt(200)));
        }
        assertThat(seen).containsExactly(200, 400, 401, 404, 429);
    }

    @Test
    void offlineExplainKnowsWhatCanNeverFit() {
        Arguments arguments = new Arguments(Map.of("path", List.of("/")));

        assertThat(Explanation.offline(
                        arguments,
                        new CallerArguments(
                                policyOf("ip: {edge: 0/s}"), ExternalCallers.NOBODY, 64, null, Instant.EPOCH)))
                .returns(429, Explanation::status)
                .returns("Refused by edge, which it can never fit", Explanation::verdict);
    }

    /** Gives the gateway's statuses. */
    private static List<Integer> assertAllAgree(String platform, List<Call> calls, IntSupplier secondsBetween)
            throws IOException {
        Policy policy = policyOf(platform);
        gateway.startOver(policy);
        gateway.block(BLOCKED);
        List<Integer> statuses = new ArrayList<>();
        List<String> answers = new ArrayList<>();
        for (Call call : calls) {
            gateway.pass(Duration.ofSeconds(secondsBetween.getAsInt()));
            JsonNode explained = gateway.explain(call);
            Reply reply = gateway.send(call);
            List<String> violated = reply.status() == 429
                    ? reply.json()
                            .path("violated-policies")
                            .valueStream()
                            .map(JsonNode::asString)
                            .toList()
                    : List.of();
            String what = platform + "\nrequest " + statuses.size() + " of " + calls + "\n" + explained;
            assertThat(explained.get("status").asInt())
                    .as(what)
                    .isEqualTo(reply.status() == 404 ? 200 : reply.status());
            assertThat(violated).as(what).allMatch(explained.get("verdict").asString()::contains);
            statuses.add(reply.status());
            answers.add(
                    reply.status() == 400 || reply.status() == 401
                            ? "rejected"
                            : violated.isEmpty()
                                    ? "not refused by a limit"
                                    : reply.json().get("detail").asString().split("\"", -1)[1]);
        }
        assertThat(replayed(policy, gateway.takeLog()))
                .as(platform + "\n" + calls)
                .isEqualTo(answers);
        return statuses;
    }

    private static List<String> replayed(Policy policy, Path log) {
        Simulator simulator = new Simulator(policy, false, 1);
        List<String> answers = new ArrayList<>();
        CommandLine.populateCommand(new Logs(), log.toString()).read(false, Entry::path, (entry, path) -> {
            simulator.decide(
                    new LoggedRequest(entry, new RequestPath(path)),
                    outcome -> answers.add(
                            outcome.rejected()
                                    ? "rejected"
                                    : outcome.refusedBy() == null
                                            ? "not refused by a limit"
                                            : outcome.refusedBy().name()));
        });
        return answers;
    }

    private static String anyLimit(Random random, String more) {
        String rate = "limit: " + oneOf(random, "0", "1", "2", "3", "3", "5", "5", "8", "8", "20")
                + oneOf(random, "/10m", "/h");
        Stream<String> fields = random.nextInt(10) == 0
                ? Stream.of("in-flight: 1")
                : Stream.of(
                        rate,
                        "algorithm: " + oneOf(random, "token-bucket", "fixed-window", "sliding-window", "sliding-log"),
                        oneOf(
                                random,
                                "",
                                "",
                                "cost: {GET: 0}",
                                rate.contains(" 0/") ? "" : "cost: {OPTIONS: 0, GET: 1}"),
                        oneOf(random, "", "", "refund-on: 4xx", "refund-on: 2xx"),
                        oneOf(random, "", "", "block-for: 20m"),
                        oneOf(random, "", "", "", "mode: shadow"));
        return Stream.concat(fields, Stream.of(more))
                .filter(field -> !field.isEmpty())
                .collect(Collectors.joining(", ", "{", "}"));
    }

    private static Call anyCall(Random random) {
        String path = oneOf(
                random,
                "/",
                "/search",
                "/search",
                "/search.json",
                "/missing",
                "/open/missing",
                "/open",
                "/limits",
                "/shielded",
                "/a/;/../b");
        String address = oneOf(
                random,
                "203.0.113.1",
                "203.0.113.1",
                "203.0.113.1",
                "203.0.113.2",
                "203.0.113.2",
                "2001:db8::1",
                BLOCKED);
        return random.nextInt(8) == 0
                ? new Call("OPTIONS", path, address, null, PREFLIGHT)
                : new Call(
                        oneOf(random, "GET", "POST", "POST", "OPTIONS"),
                        path,
                        address,
                        oneOf(random, null, null, "a", "a", "b"),
                        List.of());
    }

    private static String oneOf(Random random, String... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private static Call call(String text) {
        List<String> words = List.of(text.split(" ", -1));
        return new Call(
                words.get(0),
                words.get(1),
                words.contains("blocked") ? BLOCKED : "203.0.113.1",
                words.contains("a") ? "a" : null,
                words.contains("preflight") ? PREFLIGHT : List.of());
    }

    private static Policy policyOf(String platform) {
        try {
            Path policies = Files.createTempDirectory(directory, "policies");
            Files.writeString(policies.resolve("platform.yaml"), platform);
            if (platform.contains("pro:")) {
                Files.writeString(policies.resolve("acme.yaml"), MountedVolume.tenant("acme", "pro", "a", "b"));
            }
            return PolicyLoader.load(policies).orThrow();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
