package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MariaDb;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two processes with default settings on one MariaDB, each through another driver. */
class SqlIT {
    @TempDir
    Path directory;

    @Test
    void togetherTheyAdmitExactlyTheLimitAndShareABlock() throws Exception {
        Files.writeString(
                directory.resolve("platform.yaml"),
                "{ip: {edge: 100000/d}, endpoints: {scarce: {match: /**, by: global, limit: 500/d}}}");
        try (MariaDb database = new MariaDb();
                Upstream upstream = new Upstream();
                Jar first = gateway("mariadb", database, upstream);
                Jar second = gateway("mysql", database, upstream)) {
            List<Client> gateways = List.of(first.client(), second.client());

            assertThat(Client.flood(
                            2000,
                            200,
                            i -> gateways.get(i % 2)
                                    .from("198.51.100." + i % 101)
                                    .sendAsync("GET /")))
                    .isEqualTo(Map.of(200, 500L, 429, 1500L));

            assertThat(upstream.seen()).hasSize(500);
            assertThat(first.fallbackDecisions() + second.fallbackDecisions()).isZero();
            Cli.run(
                            Map.of("SLUICE_ADMIN_URL", first.management().url(), "SLUICE_ADMIN_TOKEN", "token"),
                            "block",
                            "--ip",
                            "203.0.113.7",
                            "--for",
                            "1h")
                    .ok();
            await().until(() ->
                    second.client().from("203.0.113.7").send("GET /").body().contains("blocked until"));
            assertThat(first.output() + second.output()).doesNotContain("WARN", "ERROR");
        }
    }

    private Jar gateway(String driver, MariaDb database, Upstream upstream) throws IOException {
        return Jar.run(
                directory,
                Stream.concat(
                                Stream.of(MariaDb.settings(driver, database.port()))
                                        .map(setting -> "--" + setting),
                                Stream.of(
                                        "--upstream",
                                        upstream.url(),
                                        "--policies",
                                        ".",
                                        "--sluice.trusted-proxies=" + Loopback.HOST,
                                        "--sluice.admin.token=token"))
                        .toArray(String[]::new));
    }
}
