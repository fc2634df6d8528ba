package dev.sluice.app;

import static dev.sluice.testing.MountedVolume.tenant;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.policy.Digests;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** Commands go to the first gateway, and requests to the second. Each test has a tenant of its own. */
class OnCallIT {
    private static final String TOKEN = "an-admin-token";

    @TempDir
    static Path directory;

    @AutoClose
    static final RedisServer redis = RedisServer.started();

    @AutoClose
    static final Upstream upstream = new Upstream();

    @AutoClose
    static Jar first;

    @AutoClose
    static Jar second;

    @BeforeAll
    static void start() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), """
                ip: {edge: 100000/d}
                plans:
                  anonymous: {daily: 2/d}
                  pro:
                    daily: {limit: 3/d, by: tenant}
                    per-key: 100/d
                    monthly: {limit: 1000/month, by: tenant}
                    each-key: 500/month
                  free: {daily: {limit: 1/d, by: tenant}}
                endpoints:
                  login: {match: POST /login, by: body:username, limit: 1/d, block-for: 1d}
                  closed: {match: /closed, by: ip, limit: 9/d, on-store-failure: closed}
                  trial: {match: /trial, limit: 1/d, mode: shadow}
                  project: {match: "/projects/{id}", by: [tenant, "path:id"], limit: 1/d}
                """);
        for (String name : List.of(
                "explained", "reset", "overridden", "blocked", "noisy", "billed", "other", "project", "leaving")) {
            Files.writeString(directory.resolve(name + ".yaml"), tenant(name, "pro", name + "-1", name + "-2"));
        }
        Files.writeString(directory.resolve("formula.yaml"), tenant("'=1+1;\"x\"'", "pro", "formula"));
        first = gateway();
        second = gateway();
        first.client();
        second.client();
    }

    @Test
    void explainSaysWhyAndSpendsNothing() {
        String explain = "explain GET /api/search --tenant Explained --key explained-1 --ip 203.0.113.7";
        IntStream.range(0, 4).forEach(i -> assertThat(sluice(explain).ok()).endsWith("Admitted\n"));
        assertThat(withKey("explained-1").statuses(4, "GET /")).containsExactly(200, 200, 200, 429);

        assertThat(sluice(explain).ok())
                .startsWith("Caller: tenant explained, plan pro, key explained-1, from 203.0.113.7\nRoute:  upstream\n")
                .containsPattern("daily +3 requests per day +tenant +3 +0 .*platform.yaml:5 +REFUSES")
                .containsPattern("429 Refused by daily for [78]h");
        assertThat(sluice("explain POST /login --api-key explained-2").ok())
                .contains("key explained-2", "add --ip", "add --value username=VALUE");
        assertThat(sluice("explain GET /inline/a --ip 203.0.113.7").ok())
                .contains("Route:  inline", "inline-ip-1")
                .doesNotContain("daily");
    }

    @Test
    void aTenantAnAddressAndAUserAreReset() {
        Client tenant = withKey("reset-1");
        Client address = second.client().from("2001:db8::1");
        Supplier<Reply> login = () -> second.client()
                .from("198.51.100." + upstream.seen().size())
                .post("/login", "application/json", "{\"username\":\"ana@example.com\"}");
        assertThat(tenant.statuses(4, "GET /")).endsWith(429);
        assertThat(address.statuses(3, "GET /")).endsWith(429);
        assertThat(Stream.generate(login).limit(2).map(Reply::status)).containsExactly(200, 429);

        assertThat(sluice("reset --tenant reset --limit daily --reason ticket").ok())
                .containsPattern("daily +3 +3");
        sluice("reset --ip 2001:db8::2").ok();
        sluice("reset --limit login --value Ana@Example.COM").ok();

        await().until(() -> tenant.status("GET /") == 200);
        await().until(() -> address.status("GET /") == 200);
        await().until(() -> login.get().status() == 200);
        assertThat(sluice("reset --tenant reset").ok())
                .contains("per-key (key reset-2)")
                .doesNotContain("monthly");
        assertThat(first.output())
                .contains("\"audit\":\"reset\"", "\"reason\":\"ticket\"", "daily had used 3")
                .doesNotContainIgnoringCase("ana@");
    }

    @Test
    void aPathVariableIsResetByItsValue() {
        assertThat(withKey("project-1").statuses(2, "GET /projects/Alpha")).containsExactly(200, 429);

        assertThat(sluice("reset --tenant project --value id=ALPHA").ok())
                .containsPattern("project +1 +1")
                .doesNotContain("daily");
    }

    @Test
    void anOverrideKeepsTheUsageAndEndsOnTime() {
        Client client = withKey("overridden-1");
        assertThat(client.statuses(4, "GET /")).endsWith(429);

        Instant until = Instant.parse(sluice("override --tenant overridden --limit daily --to 10/d --for 4s --json")
                .json()
                .at("/intervention/until")
                .asString());

        assertThat(await().until(() -> client.send("GET /"), reply -> reply.status() == 200)
                        .remaining("daily"))
                .isEqualTo(6);
        assertThat(withKey("other-1").send("GET /").header("RateLimit-Policy")).contains("\"daily\";q=3");
        assertThat(sluice("list").ok()).contains("override of overridden, limit daily to 10 requests per day");
        await().until(() -> Instant.now().isAfter(until));
        assertThat(client.send("GET /").header("RateLimit-Policy")).contains("\"daily\";q=3");
        assertThat(sluice("list").ok()).doesNotContain("overridden");
    }

    @Test
    void aRangeAKeyAndATenantAreBlockedAndLifted() throws IOException {
        JsonNode range = sluice("block --ip 192.0.2.0/24 --for 1h --reason hush --json")
                .json()
                .get("intervention");
        Reply refusal = await().until(
                        () -> second.client().from("192.0.2.9").send("GET /inline/a"), reply -> reply.status() == 429);
        assertThat(refusal.body())
                .contains("This address is blocked until " + range.get("until").asString())
                .doesNotContain("hush");
        assertThat(refusal.number("Retry-After")).isBetween(3500L, 3601L);
        assertThat(sluice("explain GET / --ip 192.0.2.200").ok()).contains("Refused by the block of 192.0.2.0/24");

        sluice("block --api-key blocked-1 --for 1h").ok();
        await().until(() -> withKey("blocked-1").status("GET /inline/a") == 429);
        assertThat(withKey("blocked-2").status("GET /")).isEqualTo(200);
        assertThat(sluice("explain GET /inline/a --tenant blocked --ip 203.0.113.7")
                        .ok())
                .contains("key blocked-1 until", "With another key: Admitted");
        assertThat(sluice("reset --tenant blocked --key blocked-1").ok()).contains("BLOCKED; to end that: sluice lift");

        String tenant = sluice("block --tenant blocked --for 1h --json")
                .json()
                .at("/intervention/id")
                .asString();
        await().until(() -> withKey("blocked-2").status("GET /inline/a") == 429);

        sluice("lift " + tenant).ok();
        await().until(() -> withKey("blocked-2").status("GET /") == 200);
        assertThat(withKey("blocked-1").status("GET /")).isEqualTo(429);
        Files.writeString(
                directory.resolve("blocked.yaml"),
                tenant("blocked", "pro", "blocked-1").replace(Digests.ofKey("blocked-1"), Digests.ofKey("rotated")));
        await().until(() -> String.valueOf(withKey("rotated").send("GET /").header("RateLimit"))
                .contains("per-key"));
        assertThat(first.output())
                .contains("\"audit\":\"block\"", "\"audit\":\"lift\"")
                .doesNotContain(TOKEN);
    }

    @Test
    void topAddsUpTheReplicasAndKeepsShadowsApart() {
        for (Jar gateway : List.of(first, second)) {
            gateway.client().with("X-API-Key: noisy-1").statuses(30, "GET /trial");
        }

        await().untilAsserted(
                        () -> assertThat(sluice("top").ok())
                                .containsPattern(
                                        "(?s)noisy, key noisy-1 +daily +57 +127.0.0.1\n.*SHADOW LIMIT.*noisy, key noisy-1 +trial +59 "));
    }

    @Test
    void usageFeedsBillingEvenAfterAChangeOfPlan() throws IOException {
        withKey("billed-1").statuses(2, "GET /");
        withKey("leaving-2").send("GET /");
        await().until(() -> redis.commands().keys("sluice:1:counters:*").stream()
                .anyMatch(map -> redis.commands().hvals(map).toString().contains("leaving-2")));
        Files.delete(directory.resolve("leaving.yaml"));
        YearMonth month = YearMonth.now(ZoneOffset.UTC);
        Files.writeString(directory.resolve("billed.yaml"), tenant("billed", "free", "billed-1"));
        await().until(() -> sluice("usage --tenant billed --json")
                .json()
                .at("/0/plan")
                .asString()
                .equals("free"));

        assertThat(sluice("usage --csv --period " + month).ok())
                .startsWith("tenant,plan,limit,key,period,used,capacity\r\n\"'=1+1;\"\"x\"\"\",pro,monthly,," + month
                        + ",0,1000\r\n")
                .contains(
                        "billed,free,monthly,," + month + ",2,1000\r\n",
                        "leaving,pro,monthly,," + month + ",1,1000\r\n",
                        "leaving,pro,each-key,leaving-2," + month + ",1,500\r\n")
                .containsOnlyOnce("billed,free,monthly")
                .doesNotContain("daily");
        assertThat(sluice("usage --tenant noisy --json --period " + month.minusMonths(1))
                        .json()
                        .at("/0/period")
                        .asString())
                .isEqualTo("" + month.minusMonths(1));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            usage --tenant noisi              | 1 | did you mean "noisy"?
            usage --tenant=                   | 2 | --tenant: expected one value
            block --api-key invented --for 1h | 1 | in no tenant's file
            explain GET search                | 2 | a method and a path
            """)
    void aMistakeHasItsMessageAndItsExitCode(String command, int exitCode, String message) {
        Cli run = sluice(command);

        assertThat(run.output()).contains(message);
        assertThat(run.exitCode()).isEqualTo(exitCode);
    }

    @Test
    void nothingIsReachableWithoutTheTokenOrOnTheTrafficPort() {
        Client admin = first.management()
                .with("Authorization: Bearer " + TOKEN, "Content-Type: application/x-www-form-urlencoded");
        assertThat(admin.sendAsync("POST /actuator/sluice/reset", BodyPublishers.ofString("tenant=noisy&limt=daily"))
                        .join()
                        .body())
                .contains("did you mean \\\"limit\\\"?");
        for (String path : List.of(
                "sluice/status",
                "sluice;a/status",
                "%73luice/status",
                "/sluice/status",
                "sluice/status/",
                "sluice/console/../status")) {
            assertThat(first.management().status("GET /actuator/" + path))
                    .as(path)
                    .isIn(401, 404);
        }
        assertThat(first.management().status("POST /actuator/sluice/console?ip=10.0.0.1&for=1h"))
                .isEqualTo(401);
        assertThat(first.client()
                        .from("198.18.0.1")
                        .with("Authorization: Bearer " + TOKEN)
                        .send("GET /actuator/sluice/console")
                        .body())
                .isEqualTo("ok");
        assertThat(Cli.run(Map.of("SLUICE_ADMIN_URL", first.client().url(), "SLUICE_ADMIN_TOKEN", TOKEN), "status")
                        .output())
                .contains("There is no admin API");
    }

    @Test
    void statusShowsEachReplicaAndABrokenFile() throws IOException {
        await().untilAsserted(() -> assertThat(sluice("status").ok())
                .containsPattern("(?s)(redis +up +closed.*){2}Warning: [^\n]* saves nothing"));

        Path broken = Files.writeString(directory.resolve("broken.yaml"), "tenant: \"\\e[31m\"\nplan: pro");

        assertThat(await().until(() -> sluice("status"), run -> run.output().contains("broken.yaml:1: error")))
                .returns(1, Cli::exitCode)
                .extracting(Cli::output)
                .asString()
                .doesNotContain("\u001b");
        Files.delete(broken);
    }

    private static Jar gateway() throws IOException {
        String route = "--spring.cloud.gateway.server.webflux.routes[0].";
        return Jar.run(
                directory,
                Map.of("SLUICE_ADMIN_TOKEN", TOKEN + "\n"),
                "--upstream",
                upstream.url(),
                "--policies",
                ".",
                "--redis",
                redis.url(),
                "--sluice.trusted-proxies=" + Loopback.HOST,
                route + "id=inline",
                route + "uri=" + upstream.url(),
                route + "predicates[0]=Path=/inline/**",
                route + "filters[0]=IpRateLimit=10000/d");
    }

    private static Client withKey(String key) {
        return second.client().with("X-API-Key: " + key);
    }

    private static Cli sluice(String command) {
        return Cli.run(
                Map.of("SLUICE_ADMIN_URL", first.management().url() + "/", "SLUICE_ADMIN_TOKEN", TOKEN),
                command.split(" ", -1));
    }
}
