package dev.sluice.app;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.StringUtils;
import tools.jackson.databind.JsonNode;

class ReplayTest {
    private static final Instant NOON = Instant.parse("2027-01-15T12:00:00Z");
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("dd/MMM/yyyy:HH:mm:ss Z", Locale.ENGLISH)
            .withZone(ZoneOffset.UTC);
    private static final String EXACT = "ip: {edge: {limit: 5/m, algorithm: sliding-log}}";

    @TempDir
    Path directory;

    private final Random random = new Random(8);

    /** Ten clients over an hour, each close to the limit. */
    private final List<int[]> traffic = IntStream.range(0, 3000)
            .mapToObj(i -> new int[] {i * 6 / 5, random.nextInt(10)})
            .toList();

    @Test
    void howeverTheLogIsSavedItGivesWhatAPlainCountGives() throws IOException {
        List<String> lines = traffic.stream()
                .map(request -> line(request[0], "198.51.100." + request[1], "GET /", 200))
                .toList();
        List<String> shuffled = IntStream.range(0, lines.size())
                .boxed()
                .map(i -> Map.entry(traffic.get(i)[0] + random.nextInt(301), lines.get(i)))
                .sorted(Map.Entry.comparingByKey())
                .map(Map.Entry::getValue)
                .toList();
        String text = String.join("\n", lines);
        ByteArrayOutputStream joined = new ByteArrayOutputStream();
        joined.write(gzip(String.join("\n", lines.subList(0, 1000)) + "\n"));
        joined.write(gzip(String.join("\n", lines.subList(1000, 3000))));
        List<List<String>> ways = List.of(
                List.of(write("plain", text)),
                List.of(write("crlf", "\uFEFF" + text.replace("\n", "\r\n\r\n"))),
                List.of(write("cr", "\0\0\0" + text.replace("\n", "\r"))),
                List.of(write("utf16", text.getBytes(StandardCharsets.UTF_16))),
                List.of(write(
                        "stray", text.replace("GET /", "GET /\u00ff\u00fe").getBytes(ISO_8859_1))),
                List.of(write("gzip", joined.toByteArray())),
                List.of(write("shuffled", String.join("\n", shuffled))),
                List.of(
                        write("later", String.join("\n", lines.subList(1500, 3000))),
                        write("empty", ""),
                        write("earlier", gzip(String.join("\n", lines.subList(0, 1500))))),
                IntStream.range(0, 2)
                        .mapToObj(half -> write(
                                "half" + half,
                                IntStream.range(0, 1500)
                                        .mapToObj(i -> lines.get(2 * i + half))
                                        .collect(joining("\n"))))
                        .toList());

        for (List<String> logs : ways) {
            JsonNode result = replay(EXACT, logs.toArray(String[]::new)).json();
            assertThat(Stream.of("requests", "refused", "clients_refused", "skipped", "late")
                            .map(name -> result.get(name).asLong()))
                    .as("%s", logs)
                    .containsExactly(3000L, refusedByAPlainCount(), 10L, 0L, 0L);
        }
    }

    @Test
    void linesThatCannotBeUsedAreCountedAndShown() {
        String log = write(
                "log",
                String.join(
                        "\n",
                        "junk",
                        line(0, "a", "GET /", 200),
                        "",
                        line(900, "a", "GET /", 200),
                        line(1500, "a", "GET /", 200),
                        line(1501, "a", "GET /", 200),
                        line(1, "a", "GET /", 200),
                        "x".repeat(200_000)));

        assertThat(sluice("replay", "--policies", policy(EXACT), log).ok())
                .contains(
                        "Of 4 requests",
                        "Skipped 2 lines without a request that could be read: " + log + ":1, " + log + ":8",
                        "Skipped 1 line too far out of order");
        assertThat(replay(EXACT, "--fail-above", "1%", log))
                .returns(1, Cli::exitCode)
                .extracting(Cli::output)
                .asString()
                .contains("Too much of the log");
    }

    @Test
    void oneLineFromTheFutureCostsNoOther() {
        List<String> lines = new ArrayList<>(traffic.stream()
                .map(request -> line(request[0], "a", "GET /", 200))
                .toList());
        String other = write("other", String.join("\n", lines));
        lines.add(1, line(250_000_000, "a", "GET /", 200));

        assertThat(replay(EXACT, write("log", String.join("\n", lines)), other)
                        .json()
                        .get("requests")
                        .asInt())
                .isEqualTo(6001);
    }

    @Test
    void whatIsNoLogIsAnError() throws IOException {
        String good = write("good", line(0, "a", "GET /", 200));

        assertThat(replay(EXACT, good, write("notes", "hello")))
                .returns(1, Cli::exitCode)
                .extracting(Cli::output)
                .asString()
                .contains("notes:1: this line is in no format", "hello", "--log-format", "combined", "envoy", "alb");
        assertThat(replay(EXACT, write("empty", "\n")).output()).contains("there is no line");
        assertThat(replay(EXACT, write("cut", Arrays.copyOf(gzip(line(0, "a", "GET /", 200)), 30)))
                        .output())
                .contains("cut short");
        assertThat(replay(EXACT, good + "x").output()).contains("cannot be read");
        assertThat(replay(EXACT, good, good).exitCode()).isEqualTo(2);
        assertThat(replay(EXACT, "--html", good, good).exitCode()).isEqualTo(2);
    }

    @Test
    void theReportShowsHowALineWasRead() {
        String log = repeated(3, "web-1 | " + line(0, "203.0.113.7", "POST /login?secret", 401));

        assertThat(sluice("replay", "--policies", policy(EXACT), log).ok())
                .contains(
                        "The format is common, wrapped by Compose. " + log
                                + ":1 was read as POST /login from 203.0.113.7 on 15 Jan 2027, 12:00:00 UTC",
                        "answered with 401")
                .doesNotContain("secret", "Warning");
        assertThat(sluice("suggest", log).ok()).contains("# The format is common");
    }

    @Test
    void aPartOfALogDoesNotStandForTheWholeThoughErrorsMayBeMixedIn() {
        String good = (line(0, "203.0.113.7", "GET /", 200) + "\n").repeat(20);
        String errors = "2027/01/15 12:00:00 [error] 7#7: no live upstreams, request: \"GET / HTTP/1.1\"\n".repeat(50);
        String other = write("other", good + good.replace("200 12", "200 12 0.003"));

        assertThat(replay(
                                EXACT,
                                write(
                                        "mixed",
                                        errors + good + "203.0.113.7 - - [15/Jan/2027:12:00:00 +0000] \"GET /cut"))
                        .json()
                        .get("requests")
                        .asInt())
                .isEqualTo(20);
        assertThat(replay(EXACT, other))
                .returns(1, Cli::exitCode)
                .extracting(Cli::output)
                .asString()
                .contains("other:21: this line is in no format", "like 19 others");
        assertThat(replay(EXACT, "--log-format", "common", "--log-format", "%h %l %u %t \"%r\" %>s %b %T", other)
                        .json()
                        .get("requests")
                        .asInt())
                .isEqualTo(40);
        assertThat(replay(EXACT, "--log-format", "combined", other).output())
                .contains("does not fit the format that you gave");
    }

    @Test
    void aLogOfNothingButProxiesIsRefusedAndOneOfASingleHostGetsAWarning() {
        String proxied = repeated(3, line(0, "10.0.0.2", "GET /", 200));

        assertThat(replay(EXACT, "--trusted-proxies", "10.0.0.0/8", proxied))
                .returns(1, Cli::exitCode)
                .extracting(Cli::output)
                .asString()
                .contains("Every client in this log is one of --trusted-proxies");
        assertThat(replay(EXACT, proxied).ok()).contains("Warning: every request is from 10.0.0.2");
        assertThat(replay(EXACT, repeated(3, line(0, "api.example.com", "GET /", 200)))
                        .ok())
                .contains("Warning: every request is from api.example.com");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --log-format=combind                  | did you mean "combined"?
            --log-format= - [] ""                 | Put it in single quotes
            --log-format=$remote_addr "$request"  | it has no time
            --log-format=%t "%r"                  | it has no client
            --field=ip=a                          | unknown name "ip"; expected one of client
            --field=client                        | expected NAME=PATH
            """)
    void aWrongDescriptionIsWrongUsage(String option, String message) {
        assertThat(replay(EXACT, option, repeated(1, line(0, "a", "GET /", 200))))
                .returns(2, Cli::exitCode)
                .extracting(Cli::output)
                .asString()
                .contains(message);
    }

    @Test
    void limitsThatTheLogCannotJudgeAreNamedAndLeftOut() {
        String log = repeated(3, line(0, "a", "POST /login", 401));
        String policy = """
                plans: {anonymous: {hourly: 1/h}, pro: {hourly: 100/h}}
                endpoints:
                  account: {match: POST /login, by: body:username, limit: 1/h}
                  slots: {match: POST /login, by: ip, in-flight: 1}
                  failures: {match: POST /login, by: ip, limit: 2/h, refund-on: 2xx}
                """;

        JsonNode result = replay(policy, log).json();
        assertThat(result.get("refused").asInt()).isOne();
        assertThat(result.get("not_judged").findValuesAsString("lacks"))
                .containsExactly("key", "body:username", "duration");
        assertThat(replay(policy, "--anonymous", log).json().get("refused").asInt())
                .isEqualTo(2);
        assertThat(replay(policy, repeated(3, line(0, "a", "POST /login", 200)))
                        .json()
                        .get("refused")
                        .asInt())
                .isZero();
    }

    @Test
    void forwardedAddressesAreNeverLostInSilence() {
        String json =
                "{\"ip\":\"198.51.100.%d\",\"xff\":\"203.0.113.7\",\"time\":1800000000,\"request\":\"GET / HTTP/1.1\"}\n";
        String log = write("cdn", json.formatted(1) + json.formatted(2));

        assertThat(replay(EXACT, "--field", "client=ip", log).ok())
                .contains("Warning: most lines have a forwarded address");
        assertThat(replay(EXACT, "--field", "client=ip", "--trusted-proxies", "198.51.100.0/24", log)
                        .ok())
                .doesNotContain("Warning");
        assertThat(replay(EXACT, "--field", "client=ip", "--field", "forwarded-for=xf", log)
                        .output())
                .contains("--field forwarded-for: no line has xf");
        assertThat(replay(EXACT, "--field", "client=pi", log).output()).contains("--field client: no line has pi");
    }

    @Test
    void aLimitThatFollowsATimeZoneIsOneRow() {
        JsonNode limits = replay(
                        "time-zone: Asia/Tokyo\nip: {daily: {limit: 2/d, algorithm: fixed-window}}",
                        repeated(3, line(0, "a", "GET /", 200)))
                .json()
                .get("limits");

        assertThat(limits).hasSize(1);
        assertThat(limits.at("/0/refused").asInt()).isEqualTo(1);
    }

    @Test
    void aSlotIsHeldForAsLongAsItsRequestRan() {
        String log = write(
                "envoy",
                Stream.of(0, 50, 61)
                        .map(second ->
                                "[%s] \"GET / HTTP/1.1\" 200 - 0 1 60000 1 \"203.0.113.7\" \"-\" \"id\" \"api\" \"-\""
                                        .formatted(NOON.plusSeconds(second)
                                                .toString()
                                                .replace("Z", ".000Z")))
                        .collect(joining("\n")));

        assertThat(replay("ip: {slots: {in-flight: 1}}", log)
                        .json()
                        .at("/clients/0")
                        .toString())
                .contains("\"refused\":1", NOON.plusSeconds(50).toString());
    }

    @Test
    void twoPoliciesAreComparedAndAShareIsAGate() {
        String log = write(
                "log", (line(0, "a", "GET /a", 200) + "\n").repeat(5) + (line(0, "b", "GET /b", 200) + "\n").repeat(3));
        String strictOnB = "endpoints: {b: {match: /b, limit: 1/h}, trial: {match: /**, limit: 0/h, mode: shadow}}";

        JsonNode against = replay(strictOnB, "--against", policy("endpoints: {a: {match: /a, limit: 2/h}}"), log)
                .json()
                .get("against");

        assertThat(against.toString())
                .contains(
                        "\"refused\":3,\"newly_refused\":2,\"relieved\":3,\"clients_newly_refused\":1,\"clients_relieved\":1,\"worse_off\":[{\"client\":\"b\"");
        assertThat(against.at("/better_off/0/client").asString()).isEqualTo("a");
        assertThat(Stream.of("25%", "24,9 %", "0", "0.5")
                        .map(share ->
                                replay(strictOnB, "--fail-above", share, log).exitCode()))
                .containsExactly(0, 1, 1, 2);
        assertThat(replay("ip: {x: {limit: 1/h, by: cookie:a}}", "--fail-above", "1%", log)
                        .output())
                .contains("No limit could be judged");
        String unjudged = "ip: {x: {limit: 1/h, by: cookie:a}}";
        assertThat(sluice(
                                "replay",
                                "--policies",
                                policy(unjudged),
                                "--against",
                                policy(unjudged.replace("1/h", "2/h")),
                                log)
                        .output())
                .contains(
                        "That leaves out 2 limits of the two policies that this log cannot judge: x (2 of that name).");
    }

    @Test
    void aComparisonNamesTheOtherPolicyAndLosesNoClient() throws IOException {
        String log = write(
                "many",
                IntStream.range(0, 998)
                        .mapToObj(i -> line(i, "client" + i / 2, "GET /", 200))
                        .collect(joining("\n")));
        String before = policy("ip: {edge: 9/h}");
        String[] command = {"replay", "--policies", policy("ip: {edge: 1/h}"), "--against", before, log};
        Path report = directory.resolve("many.html");

        assertThat(sluice(StringUtils.addStringToArray(command, "--html=" + report))
                        .ok())
                .contains(
                        "This policy refuses 499 requests, and the policy in " + before + " refuses 0.",
                        "This policy refuses 499 requests that the policy in " + before
                                + " admits. 499 clients would be refused for the first time.",
                        "That is the first 10 of 499.",
                        "token-bucket")
                .doesNotContain("no longer be refused");
        assertThat(Files.readString(report))
                .contains(">client498<", ">client99<")
                .doesNotContain("That is the first");
        assertThat(sluice(StringUtils.addStringToArray(command, "--json"))
                        .json()
                        .at("/against/worse_off"))
                .hasSize(499);
    }

    @Test
    void theFirstSentenceTellsOfAShadowLimit() {
        assertThat(sluice(
                                "replay",
                                "--policies",
                                policy("ip: {trial: {limit: 1/h, mode: shadow}}"),
                                repeated(113, line(0, "a", "GET /", 200)))
                        .ok())
                .startsWith(
                        "Of 113 requests, none would have been refused. The shadow limit trial would refuse 112 if it were enforced.");
    }

    @ParameterizedTest
    @ValueSource(strings = {"[\n  {\n    \"timestamp\": 1\n  }\n]", "[{\"timestamp\":1},{\"timestamp\":2}]"})
    void aLogThatIsOneJsonArraySaysSo(String text) {
        assertThat(sluice("replay", "--policies", policy(EXACT), write("array", text))
                        .output())
                .contains("one JSON array", "jq -c");
    }

    @Test
    void aClientsTextStaysText() throws IOException {
        Path report = directory.resolve("report.html");
        String log = repeated(9, line(0, "a", "GET /<script>\u001b[2J/42", 200));

        assertThat(sluice("replay", "--policies", policy(EXACT), "--html", report.toString(), log)
                        .ok())
                .contains("/<script>\\u001b[2J/{id}");
        assertThat(Files.readString(report)).contains("/&lt;script&gt;").doesNotContain("<script", "http:", "https:");
    }

    @Test
    void aSuggestionIsAPolicyThatRefusesOnlyTheOutlier() {
        String log = write(
                "log",
                Stream.of(
                                IntStream.range(0, 400)
                                        .mapToObj(i -> line(
                                                i,
                                                "198.51." + i / 2 + ".1",
                                                "GET /users/" + i + "/orders/" + new UUID(i, i),
                                                200)),
                                IntStream.range(0, 20)
                                        .mapToObj(i -> line(400, "scraper.example", "GET /\uFFFE\u0085: #", 200)),
                                Stream.of(
                                        line(401, "a", "POST /api/v2/login", 401),
                                        line(401, "a", "POST /wp-login.php", 404),
                                        line(401, "b", "POST /sessions/1/messages", 200)))
                        .flatMap(lines -> lines)
                        .collect(joining("\n")));

        String suggestion = sluice("suggest", log).ok();

        assertThat(suggestion)
                .containsPattern("# minute +2 +2 +2 +20\n")
                .containsPattern("GET /users/\\{id}/orders/\\{id} +400")
                .contains(
                        "per-second: 10/second",
                        "match: [\"POST /api/v2/login\"]",
                        "Of 423 requests, 10 would have been refused (2.4%), from 1 client.");
        assertThat(sluice("check", policy(suggestion)).ok()).startsWith("OK: 4 limits");
        assertThat(sluice("suggest", "--json", log).json().at("/replay/refused").asInt())
                .isEqualTo(10);
    }

    @Test
    void theReportLeadsWithWhoIsHurtAndWhatWasNotJudged() throws IOException {
        Path report = directory.resolve("lead.html");
        String log = write("lead", line(0, "a", "GET /", 200) + "\n" + line(61, "a", "GET /", 200));
        String unjudged = "endpoints: {login: {match: /login, by: 'body:name', limit: 1/h}}\n";

        assertThat(sluice("replay", "--policies", policy(unjudged + "ip: {edge: 1/h}"), log)
                        .ok())
                .startsWith(
                        "Of 2 requests, 1 would have been refused (50.0%), from 1 client. The worst hit is a, with 1 refusal.\n\n"
                                + "That leaves out 1 limit that this log cannot judge: login.")
                .contains("15 Jan 2027, 12:00:00 to 12:01:01");
        sluice("replay", "--policies", policy(unjudged), "--html", report.toString(), log)
                .ok();
        assertThat(Files.readString(report))
                .contains(
                        "Of 2 requests, none met a limit that this log can judge.",
                        "That leaves out 1 limit",
                        "<svg",
                        "Requests in each second")
                .doesNotContain("Refusals in each");
    }

    @Test
    void thePublicPageHasPlainSentencesAndNothingPrivate() throws IOException {
        String policy = policy("""
                ip: {edge: {limit: 200/s, burst: 400, exempt: [10.9.0.0/16, "plan:pro"]}}
                plans: {anonymous: {hourly: 60/h}, pro: {monthly: {limit: 1000000/month, by: tenant, refund-on: [304, 5xx]}, hidden: {limit: 1/s, mode: shadow}}}
                endpoints: {search: {match: GET /search/**, limit: 30/m, algorithm: sliding-log, block-for: 15m}}
                """);
        Files.writeString(Path.of(policy, "acme.yaml"), "{tenant: acme, plan: pro, limits: {monthly: 777/month}}");

        assertThat(sluice("docs", "--policies", policy).ok())
                .contains(
                        "- 60 requests per hour, for each IP address. It refills steadily, and you can use up to 60 requests at once.",
                        "| Limit | Without a key or a token | Pro |",
                        "| Requests per hour | 60 for each IP address | No such limit |")
                .contains(
                        "- 1,000,000 requests per month, for each account. The count starts again on the first of each month, at 00:00 UTC. A request that is answered with 304 or 5xx does not count.")
                .contains(
                        "to GET /search/\\*\\*, for each API key.",
                        "refused for 15 minutes",
                        "| RateLimit-Remaining |",
                        "Retry-After")
                .doesNotContain("acme", "777", "hidden", "10.9");
        assertThat(sluice("docs", "--policies", policy, "--html", "--headers", "x-ratelimit")
                        .ok())
                .contains("<h3>Pro</h3>", "X-RateLimit-Reset")
                .doesNotContain("RateLimit-Policy", "acme", "hidden");
    }

    @Test
    void thePublicPageHasTheChosenPlansInThePolicysUnits() {
        String policy = policy("""
                ip: {edge: {limit: 9/s, exempt: ["plan:internal", "plan:staff"]}}
                plans:
                  anonymous: reject
                  free: {uploads: {limit: 500MB/h, cost: request-bytes}}
                  internal: {weekly: 5000/week}
                  staff: unlimited
                """);

        assertThat(sluice("docs", "--policies", policy).ok())
                .contains(
                        "If you send a token, a limit for each API key counts by your IP address.",
                        "| Data sent per hour | 500 MB for each API key |",
                        "up to 500 MB at once")
                .doesNotContainIgnoringCase("internal", "staff", "524");
        assertThat(sluice("docs", "--policies", policy, "--plans", "staff,internal")
                        .ok())
                .contains(
                        "| Limit | Staff | Internal |",
                        "5,000 requests per week",
                        "not apply on the staff or internal plan")
                .doesNotContain("Free");
        assertThat(sluice("docs", "--policies", policy, "--plans", "fre").output())
                .contains("did you mean \"free\"");
    }

    private long refusedByAPlainCount() {
        List<int[]> admitted = new ArrayList<>();
        for (int[] request : traffic) {
            if (admitted.stream()
                            .filter(other -> other[1] == request[1] && other[0] > request[0] - 60)
                            .count()
                    < 5) {
                admitted.add(request);
            }
        }
        return (long) traffic.size() - admitted.size();
    }

    private Cli replay(String policy, String... arguments) {
        return sluice(Stream.concat(Stream.of("replay", "--json", "--policies", policy(policy)), Stream.of(arguments))
                .toArray(String[]::new));
    }

    private static Cli sluice(String... arguments) {
        return Cli.run(Map.of(), arguments);
    }

    private String policy(String platform) {
        return Path.of(write("policy" + platform.hashCode() + "/platform.yaml", platform))
                .getParent()
                .toString();
    }

    private String repeated(int times, String line) {
        return write("log" + line.hashCode(), (line + "\n").repeat(times));
    }

    private String write(String name, String text) {
        return write(name, text.getBytes(UTF_8));
    }

    private String write(String name, byte[] content) {
        try {
            Files.createDirectories(directory.resolve(name).getParent());
            return Files.write(directory.resolve(name), content).toString();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static byte[] gzip(String text) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(bytes)) {
            out.write(text.getBytes(UTF_8));
        }
        return bytes.toByteArray();
    }

    private static String line(int second, String client, String request, int status) {
        return "%s - - [%s] \"%s HTTP/1.1\" %d 12"
                .formatted(client, TIME.format(NOON.plusSeconds(second)), request, status);
    }
}
