package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.identify.CallerResolver;
import dev.sluice.request.Caller;
import dev.sluice.testing.Client;
import io.micrometer.core.instrument.MeterRegistry;
import java.security.Principal;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.route.builder.RouteLocatorBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.security.authentication.AnonymousAuthenticationToken;
import org.springframework.security.core.authority.AuthorityUtils;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;

/** What a host app does in Java: routes, callers and principals. */
@Tag("slow")
class HostAppTest {

    @Configuration(proxyBeanMethods = false)
    static class Beans {

        @Bean
        RouteLocator routes(
                RouteLocatorBuilder builder,
                Environment environment,
                IpRateLimitGatewayFilterFactory ip,
                KeyRateLimitGatewayFilterFactory key,
                LoadSheddingGatewayFilterFactory shedding) {
            String upstream = environment.getRequiredProperty("upstream");
            GatewayFilter hidden = ip.apply(limit -> limit.name("hidden").limit("1/d"));
            return builder.routes()
                    .route(
                            "dsl",
                            route -> route.path("/dsl/**")
                                    .filters(filters -> filters.stripPrefix(1)
                                            .filter(key.fromPolicy())
                                            .filter(ip.apply(limit ->
                                                    limit.limit("1/d").burst(2).with("match", "/dsl/a", "/dsl/b"))))
                                    .uri(upstream))
                    .route(
                            "users",
                            route -> route.path("/users")
                                    .filters(filters -> filters.filter(key.apply(
                                            limit -> limit.limit("1/d").with("by", "user"))))
                                    .uri(upstream))
                    .route(
                            "wrapped",
                            route -> route.path("/wrapped")
                                    .filters(filters -> filters.filter((exchange, chain) ->
                                            hidden.filter(exchange, chain).checkpoint("wrapper")))
                                    .uri(upstream))
                    .route(
                            "shed",
                            route -> route.path("/shed")
                                    .filters(filters -> filters.filter(shedding.filter()))
                                    .uri(upstream))
                    .route(route -> route.path("/no-id")
                            .filters(filters -> filters.filter(
                                    ip.apply(limit -> limit.name("named").limit("1/d"))))
                            .uri(upstream))
                    .build();
        }

        @Bean
        CallerResolver resolver() {
            return exchange -> Mono.justOrEmpty(
                            exchange.getRequest().getHeaders().getFirst("X-Plan"))
                    .flatMap(plan -> switch (plan) {
                        case "fail" -> Mono.error(new IllegalStateException("no such key: secret"));
                        case "hang" -> Mono.never();
                        case "block" -> Mono.fromRunnable(() -> java.util.concurrent.locks.LockSupport.parkNanos(1));
                        default -> Mono.just(Caller.ofKey("outside", plan, "key"));
                    });
        }

        @Bean
        WebFilter login() {
            return (exchange, chain) -> {
                String user = exchange.getRequest().getHeaders().getFirst("X-Login");
                Principal principal = user != null
                        ? () -> user
                        : new AnonymousAuthenticationToken(
                                "key", "anonymousUser", AuthorityUtils.createAuthorityList("ROLE_ANONYMOUS"));
                return chain.filter(
                        exchange.mutate().principal(Mono.just(principal)).build());
            };
        }
    }

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .behindProxy()
            .set("sluice.caller-timeout=200ms")
            .policy("platform.yaml", "plans: {anonymous: {daily: 20/d}, pro: {daily: 500/d}, gold: {daily: 900/d}}")
            .tenant("acme", "gold", "known")
            .with(Beans.class)
            .start();

    private static final AtomicInteger addresses = new AtomicInteger();

    private final Client client = gateway.client().from("203.0.113." + addresses.incrementAndGet());

    @Test
    void filtersFromTheJavaDslMakeOneDecisionOnTheClientsPath() {
        assertThat(client.statuses(3, "GET /dsl/a")).containsExactly(200, 200, 429);
        assertThat(client.status("GET /dsl/b")).isEqualTo(429);
        assertThat(client.send("GET /dsl/c").remaining("daily")).isEqualTo(17);
    }

    @Test
    void loadSheddingFromTheJavaDslGivesItsUpstreamALimit() {
        assertThat(client.status("GET /shed")).isEqualTo(200);
        assertThat(gateway.bean(MeterRegistry.class)
                        .get("sluice.upstream.limit")
                        .gauge()
                        .value())
                .isPositive();
    }

    @ParameterizedTest
    @ValueSource(strings = {"GET /wrapped", "GET /no-id"})
    void aNamedLimitWorksInsideAnotherFilterOrWithoutARouteId(String request) {
        assertThat(client.statuses(2, request)).containsExactly(200, 429);
    }

    @Test
    void theResolverNamesThePlanOfCallersWithoutAKnownKey() {
        assertThat(Stream.of(
                        client,
                        client.with("X-Plan: pro"),
                        client.with("X-Plan: unheard-of"),
                        client.with("X-Plan: pro", "X-API-Key: known")))
                .map(caller -> caller.send("GET /dsl").number("RateLimit-Limit"))
                .containsExactly(20L, 500L, 20L, 900L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"fail", "hang"})
    void aFailingResolverIsTheServersFault(String how) {
        assertThat(client.with("X-Plan: " + how).status("GET /dsl")).isEqualTo(503);
        assertThat(gateway.log())
                .anyMatch(line -> line.contains("CallerResolver is failing"))
                .noneMatch(line -> line.contains("secret"));
    }

    @Test
    void usersAreCountedByPrincipalAndAnonymousOnesByAddress() {
        Client elsewhere = gateway.client().from("198.51.100.1");

        assertThat(client.with("X-Login: ana").status("GET /users")).isEqualTo(200);
        assertThat(elsewhere.with("X-Login: ana").status("GET /users")).isEqualTo(429);
        assertThat(client.statuses(2, "GET /users")).containsExactly(200, 429);
        assertThat(elsewhere.status("GET /users")).isEqualTo(200);
    }

    @Test
    void theseTestsWouldNoticeABlockedEventLoop() {
        assertThat(TestGateway.takeBlockingCalls()).isEmpty();

        client.with("X-Plan: block").send("GET /dsl");

        assertThat(TestGateway.takeBlockingCalls()).hasSize(1);
    }
}
