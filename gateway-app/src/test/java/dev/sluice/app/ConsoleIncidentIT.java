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
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.Keys;

/** The console of one replica, while the trouble is on another. Each test has a tenant or an address of its own. */
class ConsoleIncidentIT {
    private static final String FORM = "application/x-www-form-urlencoded";

    @TempDir
    static Path directory;

    @AutoClose
    static final RedisServer redis = RedisServer.started();

    @AutoClose
    static final Upstream upstream = new Upstream();

    @AutoClose
    static Jar watched;

    @AutoClose
    static Jar other;

    @AutoClose
    static ConsolePage page;

    @BeforeAll
    static void start() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), """
     prices: {currency: USD, models: {"*": {input: 1, output: 1}}}
     ip: {office: {match: /office, limit: 1/d}}
     plans:
       anonymous: unlimited
       pro:
         budget: {match: "action:chat", limit: 5 USD/month, by: tenant}
         of-a-team: {match: /teams, limit: 10/d, by: team}
     endpoints:
       shared: {match: /shared, by: global, limit: 1/d}
       login: {match: POST /login, by: "body:username", limit: 1/s, algorithm: sliding-log, block-for: 1h}
       vendor: {match: /vendor, by: global, limit: 1/m, algorithm: sliding-log, wait: 5m}
     """);
        for (String name : Stream.concat(
                        Stream.of("quiet", "roamer", "spender", "frozen"),
                        IntStream.range(10, 35).mapToObj(i -> "shop" + i))
                .toList()) {
            Files.writeString(directory.resolve(name + ".yaml"), tenant(name, "pro", name));
        }
        Files.writeString(
                directory.resolve("firm.yaml"),
                "{tenant: firm, plan: pro, teams: {lab: {limits: {of-a-team: 4/d}}}, keys: [{id: ci, team: lab, sha256: "
                        + Digests.ofKey("firm") + "}]}");
        Files.writeString(directory.resolve("keyless.yaml"), "{tenant: keyless, plan: pro}");
        String[] arguments = {
            "--upstream=" + upstream.url(),
            "--policies=.",
            "--redis=" + redis.url(),
            "--sluice.store-timeout=2s",
            "--sluice.admin.token=" + ConsolePage.TOKEN,
            "--sluice.admin.tokens.viewer.token=only-looking",
            "--sluice.admin.tokens.viewer.can=read",
            "--sluice.trusted-proxies=" + Loopback.HOST
        };
        watched = Jar.run(directory, arguments);
        other = Jar.run(directory, arguments);
        page = new ConsolePage();
    }

    @BeforeEach
    void open() {
        page.open(watched);
        page.awaitText("#summary", "2 replicas");
    }

    @Test
    void aTenantsCardHasWhatRefusedItHoweverWideTheIncident() {
        IntStream.range(0, 60)
                .forEach(host -> other.client().from("198.51.100." + host).statuses(4, "GET /shared"));
        assertThat(as("quiet").status("GET /shared")).isEqualTo(429);
        Stream.of("203.0.113.1", "203.0.113.2")
                .forEach(address -> as("quiet").from(address).statuses(2, "GET /office"));

        page.search("quiet");
        page.awaitText("#party", "shared · refuses for");
        page.awaitText("#party", "for address 203.0.113.1 · refused 1 time");
        page.awaitText("#party", "for address 203.0.113.2 · refused 1 time");
        page.awaitText("#callers", "Show more (44 or more)");
        page.snapshot();
        page.click("#callers .more");
        page.awaitText("#callers", "These are the first 50. Search for any other tenant.");
    }

    @Test
    void aTenantInABlockedRangeIsShownItsBlock() {
        assertThat(sluice("block", "--ip", "192.0.2.0/28", "--for", "1h").ok()).contains("holds until");
        await().until(() -> as("roamer").from("192.0.2.5").status("GET /") == 429);

        assertThat(admin().post("/actuator/sluice/acquire", FORM, "action=chat&tenant=roamer&input-tokens=1")
                        .status())
                .as("an action without an address")
                .isEqualTo(200);

        page.search("roamer");
        page.awaitText("#party .verdict", "192.0.2.0/28 · blocked");
        page.awaitText("#party", "lately from 192.0.2.5");

        page.snapshot();

        assertThat(as("not-checked").from("192.0.2.6").status("GET /")).isEqualTo(429);
        page.search("keyless");
        page.awaitText("#party", "Blocks that may have refused it\n192.0.2.0/28");
        page.awaitText("#party", "refused 1 request of unknown callers, lately from 192.0.2.6");
        page.snapshot();
    }

    @Test
    void aColleaguesBlockIsReplacedOnlyWhenThatIsConfirmed() {
        sluice("block", "--ip", "192.0.3.1", "--for", "7d", "--reason", "scraper")
                .ok();
        assertThat(sluice("block", "--ip", "192.0.3.1", "--for", "1h").output())
                .contains("This replaces the block of 192.0.3.1", "(scraper)", "add --replace");

        page.click("[aria-labelledby=interventions-title] [data-action=block]");
        page.type("192.0.3.1", Keys.ENTER);
        page.awaitText(
                "dialog", "This replaces the block of 192.0.3.1 that " + System.getProperty("user.name") + " made");
        assertThat(page.find("dialog").getText()).doesNotContainPattern("\\dT\\d");
        assertThat(sluice("list").ok()).contains("scraper");
        page.confirm("Block anyway");
        page.awaitText("#toast", "In force: the block of 192.0.3.1");
        assertThat(sluice("list").ok()).doesNotContain("scraper");

        page.awaitText("#interventions", "192.0.3.1");
        page.script("document.querySelector('#interventions').scrollIntoView({block: 'center'})");
        page.click("[aria-label='Lift for 192.0.3.1']");
        page.awaitText("#toast", "Lifted");
        sluice("block", "--ip", "192.0.3.1", "--for", "7d", "--reason", "back again")
                .ok();
        page.click("#toast [data-action=undo]");
        page.awaitText("dialog", "(back again)");
        page.snapshot();
        page.click("dialog [data-action=cancel]");
        assertThat(sluice("list").ok()).contains("back again");
        assertThat(sluice("block", "--ip", "192.0.3.1", "--for", "1h", "--replace")
                        .ok())
                .contains("holds until");
    }

    @Test
    void aBudgetIsShownAndOverriddenInMoney() {
        Reply acquired =
                admin().post("/actuator/sluice/acquire", FORM, "action=chat&tenant=spender&model=m&input-tokens=1000");
        assertThat(acquired.status()).as(acquired.body()).isEqualTo(200);
        String permit = acquired.json().get("permit").asString();
        Reply settled = admin().post(
                        "/actuator/sluice/settle", FORM, "permit=" + permit + "&input-tokens=7500000&output-tokens=0");
        assertThat(settled.status()).as(settled.body()).isEqualTo(200);

        page.search("spender");
        page.awaitText("#party", "7.50 USD of 5.00 USD used · 2.50 USD over");
        page.click("[aria-label='Override budget']");
        page.awaitText("dialog", "It is now 5.00 USD per month, with 7.50 USD of 5.00 USD used");
        page.awaitText("dialog", "New limit, in USD per month");
        page.type("1", Keys.ENTER);
        page.awaitText("dialog", "so under 1.00 USD per month it would refuse requests");
        page.snapshot();
        assertThat(sluice("list").ok()).doesNotContain("budget");

        page.fill("dialog [name=to]", "10", Keys.ENTER);
        page.awaitText("#party", "budget · 2.50 USD left");
        page.click("nav [data-view=usage]");
        page.awaitText("#nearest", "7.50 USD of 10.00 USD used");
    }

    @Test
    void aUserWhoseBlockHasOutlastedItsWindowIsUnlockedOnce() {
        Supplier<Integer> login = () -> other.client()
                .post("/login", "application/json", "{\"username\":\"a=b\"}")
                .status();
        await().pollInterval(Duration.ofMillis(1)).until(() -> login.get() == 429);
        await().until(() -> admin().send("GET /actuator/sluice/usage?limit=login&value=%3Da%3Db")
                        .json()
                        .at("/0/figures/used")
                        .asInt(1)
                == 0);

        page.click("[data-action=unlock]");
        page.type("a=b");
        page.script("const form = document.querySelector('#action'); form.requestSubmit(); form.requestSubmit();");

        page.awaitText("#toast", "Unlocked: login");
        await().until(() -> login.get() == 200);
        assertThat(watched.output()).containsOnlyOnce("\"audit\":\"reset\"");
    }

    @Test
    void aSearchLeadsToAllOfItsMatches() {
        page.search("shop");
        page.awaitText("#party", "Show more (19)");
        page.snapshot();
        page.click("#party .more");
        page.awaitText("#party", "shop34");
    }

    @Test
    void aTokenThatCanOnlyReadSeesTeamsKeysAndOriginsButNoButtons() {
        as("firm").send("GET /teams");
        other.client().send("GET /vendor");
        CompletableFuture<Reply> waiting = other.client().sendAsync("GET /vendor");

        page.open(watched, "only-looking");
        page.search("firm");
        page.awaitText("#party", "key ci in team lab\nteam lab\nof-a-team · 3 left\n1 of 4 requests used");
        page.awaitText("#party", "from ./firm.yaml:1");
        page.awaitText("#backlog", "1 request waiting for a limit · 0 events not yet delivered");
        page.snapshot();
        assertThat(page.find("main").getText())
                .doesNotContain("Reset", "Override", "Block tenant", "Block a range", "Unlock", "Lift");
        waiting.cancel(true);
    }

    @Test
    void whileRedisIsFrozenThePageStaysLiveAndABlockHolds() {
        redis.freeze();
        try {
            page.awaitText("#banner", "Redis does not answer, so only this replica is shown");
            page.search("nobody");
            page.awaitText("#party", "Redis does not answer about the others");
            page.search("frozen");
            page.awaitText("#party .error", "Redis does not answer");
            page.click("#party [data-action=block]");
            page.confirm("Block frozen");
            page.awaitText("#toast", "Redis does not answer, so until it does this holds on one replica only");
            page.snapshot();
            assertThat(page.find("#stale").getText()).isEmpty();
            assertThat(watched.client().with("X-API-Key: frozen").status("GET /"))
                    .isEqualTo(429);
            page.click("nav [data-view=usage]");
            page.awaitText("#total", "Redis does not answer");
        } finally {
            redis.thaw();
        }
        page.awaitText("#total", "used by");
        await().atMost(Duration.ofSeconds(30))
                .until(() ->
                        as("frozen").status("GET /") == 429 && sluice("status").exitCode() == 0);
    }

    private static Client as(String key) {
        return other.client().with("X-API-Key: " + key);
    }

    private static Client admin() {
        return other.management().with("Authorization: Bearer " + ConsolePage.TOKEN);
    }

    private static Cli sluice(String... arguments) {
        return Cli.run(
                Map.of("SLUICE_ADMIN_URL", other.management().url(), "SLUICE_ADMIN_TOKEN", ConsolePage.TOKEN),
                arguments);
    }
}
