package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.RedisServer;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.ReactiveHealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

class StoreFailureTest {

    @Configuration(proxyBeanMethods = false)
    static class Meters {
        @Bean
        MeterRegistry meters() {
            return new SimpleMeterRegistry();
        }
    }

    @AutoClose
    final RedisServer redis = new RedisServer();

    @AutoClose
    final TestGateway gateway = new TestGateway()
            .with(Meters.class)
            .set("spring.data.redis.url=" + redis.url())
            .route("local", "IpRateLimit=3/d")
            .route("open", "{name: IpRateLimit, args: {limit: 3/d, on-store-failure: open}}")
            .route("closed", "IpRateLimit=9/d, {name: IpRateLimit, args: {limit: 3/d, on-store-failure: closed}}")
            .route("mixed", "IpRateLimit=2/d, {name: IpRateLimit, args: {limit: 1/d, on-store-failure: open}}");

    @Test
    void eachModeKeepsItsPromiseAndCountingResumes() {
        redis.start();
        Client client = gateway.start().client();
        redis.stop();

        assertThat(client.statuses(4, "GET /local")).containsExactly(200, 200, 200, 429);
        assertThat(client.statuses(4, "GET /open")).containsOnly(200);
        assertThat(client.send("GET /open").headers().map().keySet()).noneMatch(name -> name.contains("ratelimit"));
        assertThat(client.statuses(3, "GET /mixed")).containsExactly(200, 200, 429);
        Reply closed = client.send("GET /closed");
        assertThat(closed.status()).isEqualTo(503);
        assertThat(closed.header("Retry-After")).isEqualTo("1");
        assertThat(closed.json().get("status").asInt()).isEqualTo(503);

        assertThat(health().getStatus()).isEqualTo(Status.UP);
        assertThat(health().getDetails()).containsEntry("state", "failing").containsEntry("reason", "connection");
        assertThat(count("sluice.store.failures", "reason", "connection")).isPositive();
        assertThat(Stream.of("local", "open", "closed"))
                .map(mode -> count("sluice.fallback.decisions", "mode", mode))
                .containsExactly(7.0, 5.0, 1.0);

        redis.start();
        awaitRecovery();
        assertThat(client.statuses(4, "GET /closed")).containsExactly(200, 200, 200, 429);
        assertThat(gateway.log())
                .filteredOn(line -> !line.contains("@Valid"))
                .map(line -> line.replaceAll(" at \\S+| \\(.*|;.*", ""))
                .containsExactly("INFO Counting in Redis", "WARN Redis is failing", "INFO Redis answers again");
    }

    @Test
    void startsWithoutRedisAndFindsItLater() {
        Client client = gateway.set("sluice.on-store-failure=closed").start().client();
        assertThat(client.status("GET /local")).isEqualTo(503);

        redis.start();
        awaitRecovery();

        assertThat(client.status("GET /local")).isEqualTo(200);
        assertThat(redis.commands().keys("sluice:1:{*")).hasSize(1);
    }

    @Test
    void aFrozenRedisOpensTheBreakerSoThatRequestsStopWaiting() {
        redis.start();
        Client client = gateway.start().client();
        redis.freeze();

        assertThat(client.statuses(3, "GET /open")).containsOnly(200);
        assertThat(health().getDetails()).containsEntry("reason", "timeout").doesNotContainEntry("breaker", "closed");
        assertThat(client.statuses(50, "GET /open")).containsOnly(200);
        assertThat(count("sluice.store.failures", "reason", "timeout"))
                .as("three requests, then only probes")
                .isLessThan(20);

        redis.thaw();
        awaitRecovery();
        assertThat(client.status("GET /closed")).isEqualTo(200);
    }

    private void awaitRecovery() {
        await().untilAsserted(() ->
                assertThat(health().getDetails()).containsEntry("state", "up").containsEntry("breaker", "closed"));
    }

    private Health health() {
        return gateway.bean("sluiceHealthIndicator", ReactiveHealthIndicator.class)
                .health()
                .block();
    }

    private double count(String name, String... tags) {
        return gateway.bean("meters", MeterRegistry.class)
                .get(name)
                .tags(tags)
                .counter()
                .count();
    }
}
