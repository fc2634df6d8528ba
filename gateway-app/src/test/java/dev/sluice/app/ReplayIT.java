package dev.sluice.app;

import static dev.sluice.testing.MountedVolume.tenant;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class ReplayIT {
    @TempDir
    Path directory;

    @Test
    void aRealRunReplaysToTheSameVerdicts() throws Exception {
        Files.writeString(directory.resolve("platform.yaml"), """
                ip: {edge: {limit: 20/s, burst: 15}}
                plans:
                  anonymous: reject
                  pro:
                    spike: {limit: 30/s, algorithm: sliding-window}
                    steady: {limit: 45/2s, by: tenant, algorithm: fixed-window, cost: {POST: 3}}
                endpoints:
                  search: {match: "/search/{term}", by: "path:term", limit: 4/s, algorithm: sliding-log, block-for: 300ms}
                """);
        Files.writeString(
                directory.resolve("a.yaml"), tenant("a", "pro", "k0", "k1") + "---\n" + tenant("b", "pro", "k2"));
        Random random = new Random(8);
        String status = "--spring.cloud.gateway.server.webflux.routes[0].";
        Map<Integer, Long> statuses;
        try (RedisServer redis = RedisServer.started();
                Upstream upstream = new Upstream();
                Jar jar = Jar.run(
                        directory,
                        "--upstream",
                        upstream.url(),
                        "--policies",
                        ".",
                        "--redis",
                        redis.url(),
                        "--sluice.store-timeout=5s",
                        "--sluice.trusted-proxies=" + Loopback.HOST,
                        "--sluice.access-log.enabled=true",
                        status + "id=status",
                        status + "uri=no://op",
                        status + "predicates[0]=Path=/rate_limit",
                        status + "filters[0]=RateLimitStatus")) {
            Client gateway = jar.client();
            statuses = Client.flood(
                    2000,
                    16,
                    i -> gateway.from("198.51.100." + random.nextInt(8))
                            .with("X-API-Key: k" + random.nextInt(4))
                            .sendAsync(
                                    List.of("GET /", "POST /", "GET /search/a", "GET //Search/b;x", "GET /rate_limit")
                                            .get(random.nextInt(5))));
            await().until(() ->
                    jar.output().lines().filter(line -> line.startsWith("{")).count() == 2000);
            Files.writeString(directory.resolve("stdout"), jar.output());
        }
        Map<String, Long> refusedByClient = Files.readAllLines(directory.resolve("stdout")).stream()
                .filter(line -> line.contains("\"status\":429"))
                .map(JsonMapper.shared()::readTree)
                .collect(Collectors.groupingBy(
                        line -> line.path("tenant").asString(line.get("address").asString()), Collectors.counting()));

        JsonNode replay = Cli.run(
                        Map.of(), "replay", "--json", "--policies", directory.toString(), directory + "/stdout")
                .json();

        assertThat(statuses)
                .containsOnlyKeys(200, 401, 429)
                .containsEntry(429, replay.get("refused").asLong());
        assertThat(replay.get("clients")
                        .valueStream()
                        .collect(Collectors.toMap(
                                client -> client.get("client").asString(),
                                client -> client.get("refused").asLong())))
                .isEqualTo(refusedByClient);
    }
}
