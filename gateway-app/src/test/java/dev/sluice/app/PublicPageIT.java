package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Issuer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds what the public page says against what a gateway with the same policy does. */
class PublicPageIT {
    private static final String POLICY = """
    plans:
      anonymous: reject
      free:
        hourly: {match: /hourly, limit: 60/h, burst: 3, by: user}
        monthly: {limit: 1_000_000_000/month, by: tenant, refund-on: 5xx}
        large: {when: {model: large-*}, match: /v1/**, limit: 0/d, by: tenant}
      enterprise: {monthly: {limit: 100_000_000_000/month, by: tenant}}
      professional: {monthly: {limit: 10_000_000_000/month, by: tenant}}
    """;

    @TempDir
    Path directory;

    @Test
    void itsStatementsHold() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), POLICY);
        String page =
                Cli.run(Map.of(), "docs", "--policies", directory.toString()).ok();
        try (Upstream upstream = new Upstream();
                Issuer issuer = new Issuer();
                Jar gateway = Jar.run(
                        directory,
                        "--upstream=" + upstream.url(),
                        "--policies=.",
                        "--spring.security.oauth2.resourceserver.jwt.jwk-set-uri=" + issuer.url() + "/keys",
                        "--sluice.jwt.audiences=any")) {
            Client user = gateway.client().with(issuer.bearer("sub", "ana", "tenant", "acme", "plan", "free"));

            assertThat(page)
                    .contains("Send your access token as Authorization: Bearer.")
                    .doesNotContain("API key");
            assertThat(gateway.client().status("GET /")).isEqualTo(numberIn(page, "a request gets status (\\d+)"));

            int burst = numberIn(page, "use up to (\\d+) requests at once");
            assertThat(user.statuses(burst, "GET /hourly")).containsOnly(200);
            Reply refusal = user.send("GET /hourly");
            assertThat(refusal.status()).isEqualTo(numberIn(page, "You get status (\\d+)"));
            assertThat(page)
                    .contains("Responses call this limit “"
                            + refusal.json().at("/violated-policies/0").asString() + "”");
            assertThat(Pattern.compile("(?m)^\\| ((X-)?RateLimit\\S*) ")
                            .matcher(page)
                            .results()
                            .map(found -> found.group(1)))
                    .hasSize(8)
                    .allMatch(header -> refusal.headers().firstValue(header).isPresent());

            assertThat(page).contains("one that is refused uses up none of them", "| 1,000,000,000 for each account |");
            assertThat(user.send("GET /").remaining("monthly")).isEqualTo(1_000_000_000 - burst - 1);

            assertThat(page).contains("| Not allowed |").doesNotContain("| 0 for each");
            assertThat(user.post("/v1/chat/completions", "application/json", "{\"model\":\"large-1\",\"messages\":[]}")
                            .status())
                    .isEqualTo(429);
        }
    }

    @Test
    void noNumberIsBrokenOnASmallScreen() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), POLICY);
        Path html = Files.writeString(
                directory.resolve("page.html"),
                Cli.run(Map.of(), "docs", "--html", "--policies", directory.toString())
                        .ok());
        try (ConsolePage browser = new ConsolePage()) {
            for (int width : List.of(700, 360)) {
                browser.emulate(width, 740, "light");
                browser.driver().get(html.toUri().toString());
                browser.snapshot();
                assertThat(browser.script("""
         const lines = [...document.querySelectorAll('td')].flatMap(cell => [...cell.textContent.matchAll(/[0-9][0-9,]+/g)].map(number => {
           const range = new Range();
           range.setStart(cell.firstChild, number.index);
           range.setEnd(cell.firstChild, number.index + number[0].length);
           return range.getClientRects().length;
         }));
         return [Math.max(...lines), document.documentElement.scrollWidth];
         """)).isEqualTo(List.of(1L, (long) width));
            }
        }
    }

    private static int numberIn(String page, String pattern) {
        return Integer.parseInt(Pattern.compile(pattern)
                .matcher(page)
                .results()
                .findFirst()
                .orElseThrow()
                .group(1));
    }
}
