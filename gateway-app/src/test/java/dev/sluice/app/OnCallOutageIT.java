package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What an operator has ordered, and can order, while Redis comes and goes. */
class OnCallOutageIT {

    private static final String TOKEN = "an-admin-token";

    @TempDir
    Path directory;

    @AutoClose
    final RedisServer redis = RedisServer.started();

    @AutoClose
    final Upstream upstream = new Upstream();

    @AutoClose
    Jar first;

    @AutoClose
    Jar second;

    @Test
    void blocksReachANewReplicaAndOutliveAnOutageAndAnEmptyRedis() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), """
                plans: {anonymous: {daily: 1000/d}, pro: {daily: {limit: 3/d, by: tenant}}}
                endpoints: {closed: {match: /closed, by: ip, limit: 9/d, on-store-failure: closed}}
                """);
        for (String name : List.of("blocked", "noisy")) {
            Files.writeString(directory.resolve(name + ".yaml"), MountedVolume.tenant(name, "pro", name + "-1"));
        }
        first = gateway();
        sluice("block --tenant blocked --for 1h").ok();

        second = gateway();
        Client blocked = second.client().with("X-API-Key: blocked-1");
        long calls = redis.scriptCalls();
        assertThat(blocked.statuses(20, "GET /")).containsOnly(429);
        assertThat(redis.scriptCalls()).isEqualTo(calls);

        redis.stop();
        assertThat(blocked.status("GET /")).isEqualTo(429);
        assertThat(sluice("block --ip 198.19.0.1 --for 1h"))
                .returns(1, Cli::exitCode)
                .extracting(Cli::output)
                .asString()
                .contains("one replica only");
        assertThat(sluice("reset --tenant noisy").output()).contains("The store does not answer");
        assertThat(sluice("explain GET / --tenant noisy").ok()).contains("daily", "the store does not answer");
        assertThat(sluice("status").output()).contains("The store is failing");
        assertThat(sluice("top").ok()).contains("one replica only");
        assertThat(sluice("explain GET /closed --ip 203.0.113.7").ok()).contains("503 Unavailable");

        redis.start();
        await().until(() ->
                second.client().from("198.19.0.1").send("GET /").body().contains("blocked-until"));
        assertThat(redis.commands().get("sluice:1:interventions")).contains("blocked");
    }

    private Jar gateway() throws IOException {
        return Jar.run(
                directory,
                Map.of("SLUICE_ADMIN_TOKEN", TOKEN),
                "--upstream",
                upstream.url(),
                "--policies",
                ".",
                "--redis",
                redis.url(),
                "--sluice.trusted-proxies=" + Loopback.HOST);
    }

    private Cli sluice(String command) {
        return Cli.run(
                Map.of("SLUICE_ADMIN_URL", first.management().url(), "SLUICE_ADMIN_TOKEN", TOKEN),
                command.split(" ", -1));
    }
}
