package dev.sluice.app;

import static dev.sluice.testing.MountedVolume.tenant;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Issuer;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.interactions.Actions;

/** The console of a healthy gateway. Each test has a tenant or an address of its own. */
class ConsoleIT {

    private static final String MARKUP = "<img src=x onerror=alert(1)>";
    private static final String LONG_KEY = "k".repeat(64);

    @TempDir
    static Path directory;

    @AutoClose
    static final Upstream upstream = new Upstream();

    @AutoClose
    static final Issuer issuer = new Issuer();

    @AutoClose
    static Jar gateway;

    @AutoClose
    static ConsolePage page;

    @BeforeAll
    static void start() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), """
                ip: {office: {match: /office, limit: 1/d}}
                plans:
                  anonymous: reject
                  pro:
                    daily: {match: /daily, limit: 2/d, by: tenant}
                    monthly: {match: /monthly, limit: 3/month, by: tenant}
                    each-key: 1000/d
                endpoints:
                  reports: {match: /reports, by: global, limit: 1/d}
                  exports: {match: "POST /projects/{id}/exports", by: [tenant, "path:id"], limit: 1/d}
                  login: {match: POST /login, by: "body:username", limit: 1/d}
                """);
        for (String name :
                List.of("acme", "shop-east", "shop-west", "exporter", "billed", "stopped", "site", "mover")) {
            Files.writeString(directory.resolve(name + ".yaml"), tenant(name, "pro", name));
        }
        Files.writeString(directory.resolve("markup.yaml"), tenant(MARKUP, "pro", "km"));
        Files.writeString(directory.resolve("long.yaml"), tenant("long", "pro", LONG_KEY));
        gateway = Jar.run(
                directory,
                "--upstream",
                upstream.url(),
                "--policies",
                ".",
                "--sluice.admin.token=" + ConsolePage.TOKEN,
                "--sluice.trusted-proxies=" + Loopback.HOST,
                "--spring.security.oauth2.resourceserver.jwt.jwk-set-uri=" + issuer.url() + "/keys",
                "--sluice.jwt.audiences=any");
        page = new ConsolePage();
    }

    @BeforeEach
    void open() {
        page.open(gateway);
    }

    @Test
    void aRefusedTenantIsFoundAndPutRightByKeyboard() {
        assertThat(as("acme").statuses(5, "GET /daily")).endsWith(429);
        page.openSignedOut(gateway);
        page.type("wrong", Keys.ENTER);
        page.awaitText("#sign-in", "token is wrong");
        page.type(ConsolePage.TOKEN, Keys.TAB, "Ana", Keys.ENTER);
        page.awaitText("#chart", "Refused");

        page.type("/");
        page.type("acme", Keys.ENTER);
        page.awaitText("#party", "acme on plan pro");
        page.awaitText("#party", "Refused in the last five minutes by\ndaily · refuses for");
        page.type(Keys.TAB, Keys.TAB, Keys.ENTER);
        page.awaitText("dialog", "Reset daily for tenant acme");
        page.type("a ticket", Keys.ENTER);
        page.awaitText("#party", "daily · 2 left");
        assertThat(as("acme").status("GET /daily")).isEqualTo(200);
        assertThat(gateway.output()).contains("\"operator\":\"Ana (console)\"", "\"reason\":\"a ticket\"");

        page.click("#party [aria-label='Override daily']");
        page.type("9/h", Keys.ENTER);
        page.awaitText("dialog", "“New limit”");
        page.type(Keys.BACK_SPACE, "d", Keys.ENTER);
        page.awaitText("#interventions", "9 requests per day");
        page.snapshot();
    }

    @Test
    void aCallersTextStaysText() {
        page.search("<img");

        page.awaitText("#party", MARKUP + " on plan pro");

        assertThat(page.script("return document.querySelectorAll('main img').length"))
                .isEqualTo(0L);
    }

    @Test
    void aTenantsCardHasWhateverRefusedItAndTheActionThatMendsIt() {
        Client office = as("shop-east").from("203.0.113.7");
        Stream.of("GET /office", "GET /reports", "POST /projects/7/exports")
                .forEach(request -> assertThat(office.statuses(30, request)).endsWith(429));

        page.awaitText("#callers", "office · key shop-east · from 203.0.113.7");
        page.click("#callers [data-values*='shop-east']");
        page.awaitText("#party", "for address 203.0.113.7 · refused 29 times, lately from 203.0.113.7");
        page.snapshot();

        page.click("[aria-label='Reset office']");
        page.confirm("Reset office for address 203.0.113.7");
        page.awaitText("#toast", "Reset: office");
        page.click("[aria-label='Reset reports']");
        page.confirm("Reset reports for all callers together");
        page.awaitText("#toast", "Reset: reports");
        page.click("[aria-label='Reset exports']");
        page.confirm("Reset exports for tenant shop-east, id 7");
        page.awaitText("#toast", "Reset: exports");
        assertThat(Stream.of("GET /office", "GET /reports", "POST /projects/7/exports")
                        .map(office::status))
                .containsOnly(200);
    }

    @Test
    void aLongValueInARefusedPathIsNotKept() {
        as("exporter").statuses(9, "POST /projects/a-secret-of-many-letters/exports");

        await().untilAsserted(() -> assertThat(
                        admin().send("GET /actuator/sluice/top").body())
                .contains("path:id=a-se…")
                .doesNotContain("many-letters"));
    }

    @Test
    void aTenantFromAJwtHasItsCountersAndActions() {
        Client user = gateway.client().with(issuer.bearer("sub", "ana", "tenant", "from-jwt", "plan", "pro"));
        assertThat(user.statuses(40, "GET /daily")).endsWith(429);

        page.click("#callers [data-values*='from-jwt']");
        page.awaitText("#party", "from-jwt on plan pro");
        page.click("[aria-label='Reset daily']");
        page.confirm("Reset daily for tenant from-jwt");

        page.awaitText("#party", "daily · 2 left");
        assertThat(user.status("GET /daily")).isEqualTo(200);
    }

    @Test
    void anExplanationFollowsItsCounterAndResetsThatOne() {
        page.explain("POST", "/projects/7/exports", "exporter");
        page.awaitText("#explanation", "Admitted");

        Stream.of(7, 8).forEach(id -> as("exporter").send("POST /projects/" + id + "/exports"));
        page.awaitText("#explanation", "Refused by exports");
        page.click("#explanation [aria-label='Reset exports']");
        page.confirm("Reset exports for tenant exporter, id 7");

        page.awaitText("#explanation", "Admitted");
        assertThat(Stream.of(7, 8).map(id -> as("exporter").status("POST /projects/" + id + "/exports")))
                .containsExactly(200, 429);
    }

    @Test
    void hintsNameThePagesFields() {
        page.explain("POST", "/login", "site");

        page.awaitText("#explanation", "fill in “Counted value” with username=VALUE");
        page.snapshot();
        page.explain("GET", "/office", "site");
        page.awaitText("#explanation", "fill in “Address”");
        page.explain("GET", "/", "nobody-at-all");
        page.awaitText("#explanation", "fill in “Plan”");

        page.script("location.hash = 'tenant=nobody-at-all'");
        page.awaitText("#party", "Unknown tenant");
        assertThat(page.find("#party").getText()).doesNotContain("fill in");
    }

    @Test
    void aLockedOutUserIsUnlockedByNameOrFromTheList() {
        Supplier<Integer> login = () -> as("site")
                .post("/login", "application/json", "{\"username\":\"ana\"}")
                .status();
        assertThat(Stream.generate(login).limit(2)).containsExactly(200, 429);

        page.click("[data-action=unlock]");
        page.type("Ana");
        page.confirm("Unlock a user");
        page.awaitText("#toast", "Unlocked: login");
        assertThat(Stream.generate(login).limit(2)).containsExactly(200, 429);

        page.search("site");
        page.click("[aria-label='Unlock login']");
        page.type("ana");
        page.confirm("Unlock a user");
        page.awaitText("#party", "login · 1 left");
        assertThat(login.get()).isEqualTo(200);

        page.fill("#explain [name=value]", "username=ana");
        page.fill("#explain [name=ip]", "127.0.0.1");
        page.explain("POST", "/login", "site");
        page.click("#explanation [aria-label='Unlock login']");
        page.confirm("Unlock login for username ana");
        page.awaitText("#explanation", "login · 1 left");
    }

    @Test
    void aMonthlyResetGivesTheQuotaBackAndKeepsTheBill() {
        as("billed").statuses(4, "GET /monthly");

        page.search("billed");
        page.click("[aria-label='Reset monthly']");
        page.confirm("What was used stays in the export");
        page.awaitText("#party", "monthly · 3 left");

        assertThat(as("billed").statuses(4, "GET /monthly")).containsExactly(200, 200, 200, 429);
        assertThat(admin().send("GET /actuator/sluice/usage?tenant=billed&limit=monthly")
                        .json()
                        .at("/0/figures/overage")
                        .asInt())
                .isEqualTo(3);
        assertThat(admin().send("GET /actuator/sluice/usage.csv").body())
                .containsPattern("billed,pro,monthly,,[-\\d]+,6,3\r\n");
    }

    @Test
    void aDoubleClickLiftsOneWhichIsNamedAndCanBeUndone() {
        Stream.of(1, 2, 3).forEach(host -> block("ip=198.51.100." + host));
        page.awaitText("#interventions", "198.51.100.3");
        WebElement lift = page.find("[aria-label='Lift for 198.51.100.2']");

        new Actions(page.driver())
                .scrollToElement(lift)
                .click(lift)
                .pause(700)
                .click()
                .perform();

        page.awaitText("#toast", "Lifted: the block of 198.51.100.2");
        page.awaitText("#interventions", "198.51.100.2 · lifted");
        page.snapshot();
        assertThat(Stream.of(1, 2, 3)
                        .map(host -> as("site").from("198.51.100." + host).status("GET /")))
                .containsExactly(429, 200, 429);
        page.click("#toast [data-action=undo]");
        page.awaitText("#toast", "In force: the block of 198.51.100.2");
        assertThat(as("site").from("198.51.100.2").status("GET /")).isEqualTo(429);
    }

    @Test
    void aLiftIsUndoneAlsoForATenantThatHasNeverCalled() {
        block("tenant=newco&plan=pro");

        page.click("[aria-label='Lift for newco']");
        page.click("#toast [data-action=undo]");

        page.awaitText("#interventions", "newco · blocked");
    }

    @Test
    void aBlockComesFirstOnItsTenantsCard() {
        block("tenant=stopped");
        page.awaitText("#interventions", "stopped");

        page.search("stopped");
        page.awaitText("#party .verdict", "stopped · blocked");
        assertThat(page.find("#party").getText()).doesNotContain("left");
        page.snapshot();
        page.click("#party [data-action=lift]");

        page.awaitText("#party", "daily · 2 left");
    }

    @Test
    void aVeryWideBlockIsWarnedOf() {
        page.click("[aria-labelledby=interventions-title] [data-action=block]");
        page.type("0.0.0.0/0", Keys.ENTER);

        page.awaitText("dialog", "This is every IPv4 address");
        page.awaitText("dialog .primary", "Block anyway");
        page.snapshot();
        assertThat(as("site").status("GET /")).isEqualTo(200);
        assertThat(Cli.run(
                                Map.of(
                                        "SLUICE_ADMIN_URL",
                                        gateway.management().url(),
                                        "SLUICE_ADMIN_TOKEN",
                                        ConsolePage.TOKEN),
                                "block",
                                "--ip",
                                "11.0.0.0/8",
                                "--for",
                                "1m")
                        .ok())
                .contains("Warning: This is a very wide range, of 16,777,216 addresses");
    }

    @Test
    void aFloodWithoutAKeyIsShownAndFoundByItsRange() {
        gateway.client().from("192.0.2.9").statuses(60, "GET /");

        page.awaitText("#callers", "192.0.2.9\nno valid key (401)\n60");
        page.search("192.0.2.0/24");

        page.awaitText("#party", "Block range\n192.0.2.9");
        page.snapshot();
    }

    @Test
    void partOfANameGivesItsMatches() {
        page.search("shop");

        page.awaitText("#party", "shop-east\nplan pro\nshop-west\nplan pro");
        assertThat(page.find("#party").getText()).doesNotContain("acme");
        page.snapshot();
    }

    @Test
    void aBrokenFileSaysWhatBecameOfItsTenant() throws IOException {
        Path old = Files.writeString(directory.resolve("shop-west.yaml"), "tenant: shop-west\nplan: <b>");
        Path fresh = Files.writeString(directory.resolve("fresh.yaml"), "tenant: fresh\nplan: pr");

        page.awaitText("#banner", "shop-west.yaml:2: error: plan: \"<b>\"");
        page.awaitText("#banner", "The last good version stays in force for ./shop-west.yaml");
        page.awaitText("#banner", "fresh.yaml, so the keys in it count as anonymous");
        page.snapshot();

        Files.writeString(old, tenant("shop-west", "pro", "shop-west"));
        Files.delete(fresh);
        await().until(() -> page.find("#banner").getText().isEmpty());
    }

    @Test
    void theFocusFollowsItsRowWhenTheListReorders() {
        as("mover").statuses(100, "GET /daily");
        page.awaitText("#callers li", "mover");
        page.find("#callers button").sendKeys(Keys.SHIFT);

        gateway.client().from("192.0.3.1").statuses(120, "GET /");
        page.awaitText("#callers li", "192.0.3.1");

        assertThat(page.driver().switchTo().activeElement().getText()).isEqualTo("mover");
    }

    @Test
    void onAPhoneTargetsAreLargeAndALongKeyWraps() {
        as(LONG_KEY).send("GET /");
        page.emulate(360, 740, "dark");
        page.search("long");
        page.awaitText("#party", "key " + LONG_KEY + "\nBlock");
        page.snapshot();

        assertThat(page.script("return document.documentElement.scrollWidth")).isEqualTo(360L);
        assertThat(
                        page.script(
                                "return Math.min(...[...document.querySelectorAll('button, input, select, summary')].map(one => one.offsetHeight).filter(Boolean))"))
                .isEqualTo(44L);
        page.setUsualSize();
    }

    private static Client as(String key) {
        return gateway.client().with("X-API-Key: " + key);
    }

    private static Client admin() {
        return gateway.management().with("Authorization: Bearer " + ConsolePage.TOKEN);
    }

    private static void block(String whom) {
        assertThat(admin().post("/actuator/sluice/block", "application/x-www-form-urlencoded", whom + "&for=1h")
                        .status())
                .isEqualTo(200);
    }
}
