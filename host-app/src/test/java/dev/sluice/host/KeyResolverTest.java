package dev.sluice.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Primary;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.server.SecurityWebFilterChain;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** An app that moves from {@code RequestRateLimiter}. Each of its routes stands twice, once with that filter and once with Sluice's. */
class KeyResolverTest {

    @Configuration(proxyBeanMethods = false)
    static class Resolvers {
        @Bean
        @Primary
        KeyResolver customers() {
            return exchange ->
                    Mono.justOrEmpty(exchange.getRequest().getHeaders().getFirst("X-Customer"));
        }

        @Bean
        SecurityWebFilterChain open(ServerHttpSecurity http) {
            return http.build();
        }

        @Bean
        KeyResolver broken() {
            return exchange -> Mono.error(new IllegalStateException());
        }

        @Bean
        KeyResolver accounts() {
            return exchange -> Mono.justOrEmpty(
                            exchange.getRequest().getHeaders().getFirst("X-Account"))
                    .publishOn(Schedulers.boundedElastic());
        }
    }

    /** The filters before the limit, and the arguments that both filters take. */
    private static final List<List<String>> ROUTES = List.of(
            List.of("", ""),
            List.of("", "key-resolver: '#{@accounts}'"),
            List.of("", "key-resolver: '#{@accounts}', deny-empty-key: false"),
            List.of("", "keyResolver: '#{@customers}', emptyKeyStatus: UNAUTHORIZED"),
            List.of("", "empty-key-status: 400"),
            List.of("'MapRequestHeader=X-Customer, X-Account',", "key-resolver: '#{@accounts}'"));

    @AutoClose
    static final RedisServer redis = RedisServer.started();

    @TempDir
    Path directory;

    @Test
    void theVerdictsAreThoseOfGatewaysOwnFilter() throws IOException {
        StringBuilder routes = new StringBuilder();
        for (int i = 0; i < ROUTES.size(); i++) {
            routes.append(route(
                            "before" + i,
                            ROUTES.get(i),
                            "RequestRateLimiter",
                            "redis-rate-limiter: {replenishRate: 1, requestedTokens: 3600, burstCapacity: 10800}"))
                    .append(route("after" + i, ROUTES.get(i), "KeyRateLimit", "limit: 1/h, burst: 3"));
        }
        Random random = new Random(7);
        Set<Integer> seen = new TreeSet<>();
        try (ConfigurableApplicationContext app = start(routes.toString())) {
            for (int i = 0; i < 240; i++) {
                Client client =
                        new Client(app.getEnvironment().getRequiredProperty("local.server.port", Integer.class));
                for (String header : List.of("X-Customer", "X-Account")) {
                    client = random.nextInt(4) == 0
                            ? client
                            : client.with(header + ": " + "aAbc".charAt(random.nextInt(4)));
                }
                int route = random.nextInt(ROUTES.size());
                int before = client.status("GET /before" + route);

                assertThat(client.status("GET /after" + route))
                        .as("%s with %s", ROUTES.get(route), client.headers())
                        .isEqualTo(before);
                seen.add(before);
            }
        }
        assertThat(seen).containsExactly(200, 400, 401, 403, 429);
    }

    @Test
    void aFailingResolverStopsOnlyTheRequestsThatNeedItsKey() throws IOException {
        try (ConfigurableApplicationContext app = start(route(
                        "on", List.of("", "key-resolver: broken"), "KeyRateLimit", "limit: 1/h")
                + route("shadow", List.of("", "key-resolver: broken"), "KeyRateLimit", "limit: 1/h, mode: shadow"))) {
            Client client = new Client(app.getEnvironment().getRequiredProperty("local.server.port", Integer.class));

            assertThat(Stream.of("GET /on", "GET /shadow").map(client::status)).containsExactly(503, 200);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        key-resolver: acounts          | did you mean "accounts"
        key-resolver: accounts, by: ip | either by this or by its key-resolver
        empty-key-status: 200          | expected a status such as 401
        """)
    void aMistakeStopsTheApp(String arguments, String message) {
        assertThatThrownBy(() -> start(route("a", List.of("", arguments), "KeyRateLimit", "limit: 1/h")))
                .hasStackTraceContaining(message);
    }

    private static String route(String id, List<String> shared, String filter, String numbers) {
        return "  - {id: %s, uri: 'no://op', predicates: [Path=/%s], filters: [%s {name: %s, args: {%s, %s}}]}\n"
                .formatted(id, id, shared.get(0), filter, numbers, shared.get(1));
    }

    private ConfigurableApplicationContext start(String routes) throws IOException {
        Path settings = Files.writeString(
                directory.resolve("application.yml"), "spring.cloud.gateway.server.webflux.routes:\n" + routes);
        return new SpringApplicationBuilder(HostApp.class, Resolvers.class)
                .run(
                        "--spring.config.location=file:" + settings,
                        "--server.port=0",
                        "--server.address=" + Loopback.HOST,
                        "--server.shutdown=immediate",
                        "--spring.main.banner-mode=off",
                        "--logging.level.root=warn",
                        "--sluice.store-timeout=10s",
                        "--spring.data.redis.url=" + redis.url());
    }
}
