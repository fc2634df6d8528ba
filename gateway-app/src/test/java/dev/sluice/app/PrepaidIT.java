package dev.sluice.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.Processes;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.http.HttpHeaders;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/** The example {@code prepaid} with its own key service, on two replicas of the built jar. Each call costs a dollar. */
class PrepaidIT {

    private static final Path EXAMPLE = Path.of("../policies/examples/prepaid").toAbsolutePath();

    @TempDir
    Path directory;

    @AutoClose
    final RedisServer redis = RedisServer.started();

    @AutoClose
    final Upstream upstream = new Upstream();

    @AutoClose
    AutoCloseable service = () -> {};

    private final int servicePort = Loopback.freePort();

    @Test
    void anOrganisationSpendsItsCreditThroughTwoTeamsAndTopsUp() throws IOException {
        upstream.answer((request, response) -> response.header("Content-Type", "application/json")
                .sendString(Mono.just("{\"usage\":{\"prompt_tokens\":0,\"completion_tokens\":100000}}")));
        Path export = directory.resolve("export.csv");
        try (Jar first = gateway();
                Jar second = gateway()) {
            startTheService(first);
            spend(first, second);
            topUp(first, second);

            Files.writeString(
                    export,
                    sluice(first, "usage --csv --period " + YearMonth.now(ZoneOffset.UTC))
                            .ok());
            assertHasEveryLevel(Files.readString(export));
            await().untilAsserted(() ->
                    assertHasEveryLevel(sluice(second, "usage --csv").ok()));
            await().untilAsserted(
                            () -> assertThat(first.output() + second.output())
                                    .containsPattern(
                                            "usage.reported.*\"limit\":\"credit\",\"period\":\"lifetime\",\"used\":7.00,\"capacity\":15.00"));
            assertThat(first.output() + second.output())
                    .containsPattern("quota.exhausted.*\"limit\":\"team-budget\",\"team\":\"research\"")
                    .containsPattern("quota.warning.*\"limit\":\"credit\",\"period\":\"lifetime\"")
                    .contains("\"audit\":\"forget\",\"token\":\"dashboard\"");
            replay(first, second);
            operate(first, second);
        }
        redis.commands().flushall();

        try (Jar restarted = gateway();
                Jar idle = gateway()) {
            for (int i = 0; i < 2; i++) {
                sluice(restarted, "restore --as-of " + Files.getLastModifiedTime(export) + " " + export)
                        .ok();
                assertHasEveryLevel(sluice(restarted, "usage --csv").ok());
            }
            redis.stop();
            assertThat(call(idle, "support").status())
                    .as("with a balance that it has never read")
                    .isEqualTo(503);
        }
    }

    private void spend(Jar first, Jar second) {
        assertThat(Stream.of(first, second, first))
                .map(gateway -> refusedBy(gateway, "research"))
                .containsExactly("", "", "team-budget");
        assertThat(upstream.seen().get(0).headers().get("X-Sluice-Team")).isEqualTo("research");
        assertThat(Stream.of(first, second, first, second))
                .map(gateway -> refusedBy(gateway, "support"))
                .containsExactly("", "", "", "credit");

        Reply refusal = call(first, "support");
        assertThat(refusal.json().get("detail").asString()).startsWith("More credit is needed.");
        assertThat(refusal.body()).contains("insufficient_quota").doesNotContain("retry-after");
        assertThat(refusal.headers().map()).doesNotContainKeys("retry-after", "ratelimit-reset", "x-ratelimit-reset");
        assertThat(refusal.header("RateLimit")).startsWith("\"credit\";r=0,");
    }

    /** The payment comes twice, as a webhook may. */
    private void topUp(Jar first, Jar second) {
        Client dashboard = new Client(servicePort)
                .with("Authorization: Basic " + HttpHeaders.encodeBasicAuth("sluice", "s3cret", UTF_8));
        long start = System.nanoTime();
        for (int i = 0; i < 2; i++) {
            assertThat(dashboard
                            .post("/top-up", "application/x-www-form-urlencoded", "tenant=acme&payment=p2&dollars=10")
                            .status())
                    .isEqualTo(200);
        }
        assertThat(refusedBy(first, "support")).isEmpty();
        await().pollInterval(Duration.ofMillis(20))
                .until(() -> refusedBy(second, "support").isEmpty());
        System.out.printf("A top-up reached both replicas in %d ms%n", (System.nanoTime() - start) / 1_000_000);
        assertThat(refusedBy(second, "research")).isEqualTo("team-budget");
        assertThat(first.management()
                        .with("Authorization: Bearer d")
                        .status("POST /actuator/sluice/block?tenant=acme&for=1h"))
                .isEqualTo(403);
    }

    private static void assertHasEveryLevel(String export) {
        String month = YearMonth.now(ZoneOffset.UTC).toString();
        assertThat(export.lines())
                .containsExactlyInAnyOrder(
                        "tenant,plan,limit,key,period,used,capacity,unit,subject,overage,team",
                        "acme,pro,credit,,lifetime,7.00,15.00,USD,,0.00,",
                        "acme,pro,team-budget,," + month + ",2.00,2.00,USD,,0.00,research",
                        "acme,pro,team-budget,," + month + ",5.00,300.00,USD,,0.00,support",
                        "acme,pro,key-budget,k1," + month + ",2.00,20.00,USD,,0.00,",
                        "acme,pro,key-budget,k2," + month + ",5.00,50.00,USD,,0.00,");
    }

    /** The log has each caller's numbers. By the plan's alone, every call would be refused. */
    private void replay(Jar first, Jar second) throws IOException {
        List<String> lines = (first.output() + second.output())
                .lines()
                .filter(line -> line.startsWith("{\"time\"") && line.contains("\"admitted\""))
                .sorted()
                .toList();
        Path log = Files.write(directory.resolve("access.log"), lines);
        JsonNode result = Cli.run(Map.of(), "replay", "--json", "--policies", EXAMPLE.toString(), log.toString())
                .json();
        assertThat(List.of(result.get("requests").asInt(), result.get("refused").asInt()))
                .containsExactly(7, 0);
    }

    private void operate(Jar first, Jar second) {
        assertThat(sluice(first, "explain POST /v1/chat/completions --tenant acme --team Research")
                        .ok())
                .startsWith("Caller: tenant acme, plan pro, team research, key k1")
                .containsPattern("credit +15.00 USD in all .* the key service")
                .containsPattern("key-budget \\(key k1\\) +20.00 USD per month .* the key service")
                .contains("429 Refused by team-budget (team research)");
        assertThat(sluice(first, "override --tenant acme --team research --limit credit --to 1 --for 1h")
                        .output())
                .contains("only for a limit that is counted by team");
        assertThat(sluice(first, "block --tenant acme --team reserch --for 1h").output())
                .contains("did you mean \"research\"?");

        assertThat(sluice(first, "reset --tenant acme --key k1 --limit credit").output())
                .contains("Others share that counter");

        sluice(first, "override --tenant acme --team research --limit team-budget --to 3 --for 1h")
                .ok();
        await().until(() -> refusedBy(second, "research").isEmpty());
        assertThat(sluice(first, "usage --tenant acme --limit team-budget").ok())
                .containsPattern("research\\) +3.00 USD")
                .containsPattern("support\\) +300.00 USD");
        sluice(first, "block --tenant acme --team support --for 1h").ok();
        assertThat(call(first, "support").body()).contains("This team is blocked");
        assertThat(sluice(first, "reset --tenant acme --team research --limit team-budget")
                        .ok())
                .contains("research")
                .doesNotContain("support");
        assertThat(refusedBy(first, "research")).isEmpty();
    }

    private static String refusedBy(Jar gateway, String team) {
        Reply reply = call(gateway, team);
        return reply.status() == 200
                ? ""
                : reply.json().at("/violated-policies/0").asString(reply.body());
    }

    private static Reply call(Jar gateway, String team) {
        return gateway.client()
                .with("X-API-Key: " + team + "-key")
                .post("/v1/chat/completions", "application/json", "{\"model\":\"big-1\"}");
    }

    private void startTheService(Jar gateway) {
        ProcessBuilder python = new ProcessBuilder(
                        "python3", EXAMPLE.resolve("key_service.py").toString())
                .redirectError(ProcessBuilder.Redirect.DISCARD);
        python.environment()
                .putAll(Map.of(
                        "PORT",
                        "" + servicePort,
                        "KEY_SERVICE_SECRET",
                        "s3cret",
                        "SLUICE_ADMIN_URL",
                        gateway.management().url(),
                        "SLUICE_ADMIN_TOKEN",
                        "d",
                        "no_proxy",
                        "*"));
        service = Processes.start(python)::destroyForcibly;
        await().ignoreExceptions().until(() -> new Client(servicePort).status("POST /") == 401);
    }

    private Jar gateway() throws IOException {
        String introspection = "--spring.security.oauth2.resourceserver.opaquetoken.";
        return Jar.run(
                directory,
                "--upstream=" + upstream.url(),
                "--policies=" + EXAMPLE,
                "--redis=" + redis.url(),
                "--sluice.admin.token=t",
                "--sluice.admin.tokens.dashboard.token=d",
                "--sluice.admin.tokens.dashboard.can=forget",
                "--sluice.access-log.enabled=true",
                "--sluice.events.usage-every=1s",
                "--sluice.store-timeout=5s",
                "--sluice.caller-timeout=10s",
                introspection + "introspection-uri=" + Loopback.url(servicePort) + "/introspect",
                introspection + "client-id=sluice",
                introspection + "client-secret=s3cret");
    }

    private static Cli sluice(Jar gateway, String command) {
        return Cli.run(
                Map.of("SLUICE_ADMIN_URL", gateway.management().url(), "SLUICE_ADMIN_TOKEN", "t"), command.split(" "));
    }
}
