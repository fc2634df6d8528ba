package dev.sluice.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails;
import org.springframework.boot.data.redis.autoconfigure.DataRedisReactiveAutoConfiguration;
import org.springframework.boot.health.contributor.ReactiveHealthIndicator;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.redis.core.ReactiveStringRedisTemplate;

/** Which Redis gets the counters, in an app that uses one itself. */
class OwnRedisTest {

    @AutoClose
    static final RedisServer apps = RedisServer.started();

    @AutoClose
    static final RedisServer sluices = RedisServer.started();

    @BeforeEach
    void empty() {
        apps.commands().flushall();
        sluices.commands().flushall();
    }

    @Test
    void aServiceConnectionIsUsed() {
        try (var app = start(true)) {
            assertCountsIn(apps, app);
        }
    }

    @Test
    void sluicesOwnSettingsWinAndTheAppKeepsItsRedis() {
        try (var app = start(
                true,
                "--sluice.redis.host=" + Loopback.HOST,
                "--sluice.redis.port=" + sluices.port(),
                "--spring.data.redis.password=the-apps")) {
            assertCountsIn(sluices, app);
            app.getBean(ReactiveStringRedisTemplate.class)
                    .opsForValue()
                    .set("own", "1")
                    .block();
            assertThat(apps.commands().keys("*")).containsExactly("own");
        }
    }

    @Test
    void ofTwoServiceConnectionsNoneIsGuessed() {
        Supplier<SpringApplicationBuilder> app = () -> new SpringApplicationBuilder(HostApp.class)
                .properties("server.port=0", "upstream=" + Loopback.url(Loopback.freePort()))
                .properties("spring.autoconfigure.exclude=" + DataRedisAutoConfiguration.class.getName() + ","
                        + DataRedisReactiveAutoConfiguration.class.getName())
                .initializers(context -> Stream.of("one", "two")
                        .forEach(name ->
                                context.getBeanFactory().registerSingleton(name, new DataRedisConnectionDetails() {})));

        assertThatThrownBy(() -> app.get().run()).hasStackTraceContaining("The app has several Redis connections");
        try (var chosen = app.get().run("--sluice.redis.url=" + sluices.url())) {
            assertCountsIn(sluices, chosen);
        }
    }

    @Test
    void bootsDefaultOfLocalhostIsNoAddress() {
        try (var app = start(false)) {
            assertThat(store(app)).containsEntry("store", "memory");
        }
    }

    private static void assertCountsIn(RedisServer redis, ConfigurableApplicationContext app) {
        await().untilAsserted(() -> assertThat(store(app)).containsEntry("state", "up"));
        int before = redis.commands().keys("sluice:1:{*").size();

        Client client = new Client(app.getEnvironment().getRequiredProperty("local.server.port", Integer.class));

        assertThat(client.statuses(3, "GET /inline")).containsExactly(401, 401, 429);
        assertThat(redis.commands().keys("sluice:1:{*")).hasSizeGreaterThan(before);
        assertThat(app.getBean(MeterRegistry.class)
                        .get("sluice.fallback.decisions")
                        .counter()
                        .count())
                .isZero();
    }

    private static Map<String, Object> store(ConfigurableApplicationContext app) {
        return app.getBean("sluiceHealthIndicator", ReactiveHealthIndicator.class)
                .health()
                .block()
                .getDetails();
    }

    private static ConfigurableApplicationContext start(boolean hasServiceConnection, String... arguments) {
        DataRedisConnectionDetails connection = new DataRedisConnectionDetails() {
            @Override
            public Standalone getStandalone() {
                return Standalone.of(Loopback.HOST, apps.port());
            }
        };
        return new SpringApplicationBuilder(HostApp.class)
                .properties("server.port=0", "upstream=" + Loopback.url(Loopback.freePort()))
                .initializers(context -> {
                    if (hasServiceConnection) {
                        context.getBeanFactory().registerSingleton("connection", connection);
                    }
                })
                .run(arguments);
    }
}
