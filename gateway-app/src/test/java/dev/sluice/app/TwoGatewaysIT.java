package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Client;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** Two processes with default settings on one Redis. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class TwoGatewaysIT {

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

    private static List<Client> gateways;

    @BeforeAll
    static void start() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), """
                ip: {edge: 1000000/d}
                plans: {anonymous: {daily: 1000000/d}}
                endpoints:
                  scarce: {match: /scarce, limit: 100/d}
                  once: {match: /once, limit: 1/d}
                  ample: {match: /ample, limit: 1000000/d}
                """);
        String[] arguments = {"--upstream", upstream.url(), "--policies", ".", "--redis", redis.url()};
        first = Jar.run(directory, arguments);
        second = Jar.run(directory, arguments);
        gateways = List.of(first.client(), second.client());
    }

    @AfterEach
    void nothingFellBack() {
        for (Jar jar : List.of(first, second)) {
            assertThat(jar.management()
                            .send("GET /actuator/metrics/sluice.fallback.decisions")
                            .json()
                            .at("/measurements/0/value")
                            .asDouble())
                    .isZero();
        }
    }

    /** First, while the JVMs are cold. */
    @Test
    @Order(1)
    void togetherTheyAdmitExactlyTheLimit() {
        assertThat(Client.flood(2000, 2000, i -> gateways.get(i % 2).sendAsync("GET /scarce")))
                .isEqualTo(Map.of(200, 100L, 429, 1900L));
        assertThat(upstream.seen()).hasSize(100);
    }

    @Test
    void concurrentRequestsShareCalls() {
        long before = redis.scriptCalls();

        assertThat(Client.flood(3000, 64, i -> gateways.get(0).sendAsync("GET /ample")))
                .isEqualTo(Map.of(200, 3000L));

        assertThat(redis.scriptCalls() - before).isLessThan(3000);
    }

    @Test
    void aRefusedFloodHardlyTouchesRedis() {
        gateways.get(0).send("GET /once");
        long before = redis.scriptCalls();

        assertThat(Client.flood(10_000, 32, i -> gateways.get(0).sendAsync("GET /once")))
                .isEqualTo(Map.of(429, 10_000L));

        assertThat(redis.scriptCalls() - before).isLessThan(100);
    }

    @Test
    void healthIsOnTheManagementPortOnly() {
        assertThat(first.management()
                        .send("GET /actuator/health")
                        .json()
                        .at("/components/sluice/details/state")
                        .asString())
                .isEqualTo("up");
        assertThat(gateways.get(0).send("GET /actuator/health").body())
                .as("the upstream's answer")
                .isEqualTo("ok");
    }
}
