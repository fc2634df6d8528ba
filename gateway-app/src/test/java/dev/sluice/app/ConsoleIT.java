package dev.sluice.app;

import static dev.sluice.testing.MountedVolume.tenant;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.Keys;

class ConsoleIT {
    private static final String MARKUP = "<img src=x onerror=alert(1)>";

    @TempDir
    Path directory;

    @Test
    void aRefusedTenantIsFoundAndPutRightByKeyboard() throws IOException {
        Files.writeString(
                directory.resolve("platform.yaml"),
                "plans: {anonymous: reject, pro: {daily: {limit: 2/d, by: tenant}}}");
        Files.writeString(directory.resolve("acme.yaml"), tenant("acme", "pro", "ka"));
        Files.writeString(directory.resolve("markup.yaml"), tenant(MARKUP, "pro", "km"));
        try (Upstream upstream = new Upstream();
                Jar jar = Jar.run(
                        directory, "--upstream", upstream.url(), "--policies", ".", "--sluice.admin.token=the-token");
                Browser browser = new Browser()) {
            Client acme = jar.client().with("X-API-Key: ka");
            assertThat(acme.statuses(5, "GET /")).endsWith(429);
            assertThat(jar.client().with("X-API-Key: km").statuses(3, "GET /")).endsWith(429);

            browser.driver().get(jar.management().url() + "/actuator/sluice/console");
            browser.awaitText("#sign-in", "Admin token");
            browser.type("wrong", Keys.ENTER);
            browser.awaitText("#sign-in", "token is wrong");
            browser.type("the-token", Keys.TAB, "Ana", Keys.ENTER);
            browser.awaitText("#callers", MARKUP);
            browser.awaitText("#chart", "Refused");
            assertThat(browser.driver().executeScript("return document.querySelectorAll('main img').length"))
                    .isEqualTo(0L);

            browser.find("#callers button").sendKeys(Keys.ENTER);
            browser.awaitText("#party", "acme on plan pro");
            browser.awaitText("#party", "refuses for");
            browser.type(Keys.TAB, Keys.TAB, Keys.ENTER);
            browser.awaitText("dialog", "Reset daily for acme");
            browser.type("a ticket", Keys.ENTER);
            browser.awaitText("#party", "2 left");
            assertThat(acme.status("GET /")).isEqualTo(200);
            assertThat(jar.output()).contains("\"operator\":\"Ana (console)\"", "\"reason\":\"a ticket\"");

            browser.find("#party [data-action=override]").click();
            browser.type("9/h", Keys.ENTER);
            browser.awaitText("dialog", "expected a count per day");
            browser.type(Keys.BACK_SPACE, "d", Keys.ENTER);
            browser.awaitText("#interventions", "9 requests per day");

            browser.find("#party [data-action=block]").click();
            browser.type(Keys.TAB, MARKUP, Keys.ENTER);
            browser.awaitText("#interventions", MARKUP);
            assertThat(acme.status("GET /")).isEqualTo(429);

            browser.find("#explain [name=tenant]").sendKeys("acme");
            browser.find("#explain [name=path]").sendKeys("/api", Keys.ENTER);
            browser.awaitText("#explanation", "Refused by the block of acme");
            browser.find("[aria-label='Lift for acme']").click();
            browser.awaitText("#explanation", "Admitted");

            Files.writeString(directory.resolve("acme.yaml"), "tenant: acme\nplan: <b>");
            browser.awaitText("#banner", "acme.yaml:2: error: plan: \"<b>\"");

            browser.emulate(360, 800, "dark");
            await().untilAsserted(() -> assertThat(
                            browser.driver().executeScript("return document.documentElement.scrollWidth"))
                    .isEqualTo(360L));
        }
    }

    @Test
    void withoutATokenThereIsNeitherApiNorConsole() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), "ip: {edge: 1/s}");
        try (Jar jar = Jar.run(
                directory,
                "--upstream",
                Loopback.url(Loopback.freePort()),
                "--policies",
                ".",
                "--sluice.admin.token= ")) {
            assertThat(jar.management().status("GET /actuator/sluice/console")).isEqualTo(404);
            assertThat(jar.management().with("Authorization: Bearer x").status("GET /actuator/sluice/status"))
                    .isEqualTo(404);
        }
    }
}
