package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The console while Redis is down, the gateway hangs, or somebody guesses its token. */
class ConsoleOutageIT {

    @TempDir
    static Path directory;

    @AutoClose
    static final RedisServer redis = RedisServer.started();

    @AutoClose
    static final Upstream upstream = new Upstream();

    @AutoClose
    static ConsolePage page;

    @BeforeAll
    static void start() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), "ip: {edge: 2/m}");
        page = new ConsolePage();
    }

    @Test
    void anAddressIsBlockedWhileRedisIsDown() throws IOException {
        try (Jar gateway = gateway(ConsolePage.TOKEN, "--redis", redis.url())) {
            page.open(gateway);
            redis.stop();
            gateway.client().statuses(9, "GET /");

            page.click("#callers button");
            page.click("#party [data-action=block]");
            page.confirm("Block 127.0.0.1");

            page.awaitText("#toast", "holds on one replica only");
            page.awaitText("#party .verdict", "127.0.0.1 · blocked");
            page.snapshot();
            assertThat(gateway.client().send("GET /").body()).contains("is blocked");
        }
    }

    @Test
    void aPageThatIsStaleSaysSoWhereverItIsScrolledAndItsOperatorStaysIn() throws IOException {
        try (Jar gateway = gateway(ConsolePage.TOKEN)) {
            page.open(gateway);
            page.script("scrollTo(0, 100000)");

            gateway.signal("STOP");
            page.awaitText("#stale", "Out of date since");
            assertThat(page.script(
                            "return document.querySelector('#stale').getBoundingClientRect().top === 0 && scrollY > 0"))
                    .isEqualTo(true);
            assertThat(page.find("main").getCssValue("filter")).contains("grayscale");
            page.snapshot();
            gateway.signal("CONT");
            await().until(() -> page.find("#stale").getText().isEmpty());

            page.script(
                    "window.realFetch = fetch; window.fetch = () => { window.fetch = realFetch; return Promise.reject(); }");
            assertThat(gateway.management()
                            .with("Authorization: Bearer a-guess")
                            .statuses(12, "GET /actuator/sluice/status"))
                    .endsWith(429);
            gateway.client().statuses(3, "GET /");
            page.awaitText("#callers", "127.0.0.1");

            page.click("#sign-out");
            page.awaitText("#sign-in", "Admin token");
            assertThat(page.script("return sessionStorage.length")).isEqualTo(0L);
            page.snapshot();
        }
    }

    @Test
    void withoutATokenThereIsNeitherApiNorConsole() throws IOException {
        try (Jar gateway = gateway(" ")) {
            assertThat(gateway.management().status("GET /actuator/sluice/console"))
                    .isEqualTo(404);
            assertThat(gateway.management().with("Authorization: Bearer x").status("GET /actuator/sluice/status"))
                    .isEqualTo(404);
        }
    }

    private static Jar gateway(String token, String... arguments) throws IOException {
        return Jar.run(
                directory,
                Stream.concat(
                                Stream.of(
                                        "--upstream",
                                        upstream.url(),
                                        "--policies",
                                        ".",
                                        "--sluice.admin.token=" + token),
                                Stream.of(arguments))
                        .toArray(String[]::new));
    }
}
