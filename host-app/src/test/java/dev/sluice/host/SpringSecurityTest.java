package dev.sluice.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.test.TestLimits;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Issuer;
import dev.sluice.testing.Upstream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.TestConfiguration;
import org.springframework.boot.test.web.server.LocalManagementPort;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.security.authentication.BadCredentialsException;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import reactor.core.publisher.Mono;

/** A resource server, in one context that all tests share as an app's own tests would. */
@SpringBootTest(
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = {
            "spring.security.oauth2.resourceserver.jwt.audiences=api",
            "sluice.admin.token=an-admin-token",
            "sluice.redis.url=redis://127.0.0.1:1",
            "management.server.port=0",
            "management.server.address=127.0.0.1",
            "management.endpoints.web.exposure.include=sluice,metrics"
        })
@Import({TestLimits.class, SpringSecurityTest.Security.class})
class SpringSecurityTest {

    private static final String GUESS = "Authorization: Bearer a.b.c";

    @AutoClose
    static final Issuer issuer = new Issuer("JWT");

    @AutoClose
    static final Upstream upstream = new Upstream();

    static final AtomicInteger passwordsChecked = new AtomicInteger();

    @TestConfiguration(proxyBeanMethods = false)
    static class Security {
        @Bean
        SecurityWebFilterChain security(ServerHttpSecurity http) {
            return http.authorizeExchange(exchanges -> exchanges.anyExchange().authenticated())
                    .csrf(csrf -> csrf.disable())
                    .formLogin(form -> form.authenticationManager(attempt -> {
                        passwordsChecked.incrementAndGet();
                        return attempt.getCredentials().equals("right")
                                ? Mono.just(UsernamePasswordAuthenticationToken.authenticated(
                                        attempt.getName(), null, List.of()))
                                : Mono.error(new BadCredentialsException("Wrong"));
                    }))
                    .oauth2ResourceServer(server -> server.jwt(Customizer.withDefaults()))
                    .httpBasic(basic -> basic.authenticationManager(attempt -> {
                                passwordsChecked.incrementAndGet();
                                return Mono.error(new BadCredentialsException("Wrong"));
                            })
                            .authenticationEntryPoint((exchange, error) -> {
                                ServerHttpResponse response = exchange.getResponse();
                                response.setStatusCode(HttpStatus.UNAUTHORIZED);
                                return response.writeWith(
                                        Mono.just(response.bufferFactory().wrap("Who?".getBytes(UTF_8))));
                            }))
                    .build();
        }
    }

    @Autowired
    TestLimits limits;

    @LocalManagementPort
    int managementPort;

    private Client client;

    @DynamicPropertySource
    static void servers(DynamicPropertyRegistry properties) {
        properties.add("upstream", upstream::url);
        properties.add("spring.security.oauth2.resourceserver.jwt.jwk-set-uri", () -> issuer.url() + "/keys");
    }

    @BeforeEach
    void reset(@LocalServerPort int port) {
        limits.reset();
        upstream.reset();
        client = new Client(port);
    }

    @ParameterizedTest
    @ValueSource(strings = {"GET /api/a", "GET /no-route"})
    void guessesSpendTheIpLayerAndThenARightOneLooksLikeAWrongOne(String request) {
        assertThat(client.with(GUESS).statuses(6, request)).containsExactly(401, 401, 401, 401, 401, 429);

        Reply wrong = client.with(GUESS).send(request);
        Reply right = user("pro").send(request);

        assertThat(right.body()).isEqualTo(wrong.body()).contains("5 requests per hour");
        assertThat(right.header("RateLimit")).isEqualTo(wrong.header("RateLimit"));
        assertThat(user("pro").from("203.0.113.7").status("GET /api/a")).isEqualTo(200);
    }

    @Test
    void theAppsOwnAnswerStaysAndItsPasswordsAreNotTriedBeyondTheLimit() {
        Client guesser = client.with("Authorization: Basic YTpi");
        passwordsChecked.set(0);

        Reply first = guesser.send("GET /api/a");

        assertThat(first.body()).isEqualTo("Who?");
        assertThat(first.remaining("edge")).isEqualTo(4);
        assertThat(guesser.statuses(9, "GET /api/a"))
                .filteredOn(status -> status == 429)
                .hasSize(5);
        assertThat(passwordsChecked).hasValue(5);
    }

    @ParameterizedTest
    @ValueSource(strings = {GUESS, "Authorization: Basic YTpi", "X-Nothing: 1"})
    void aRoutesInlineLimitHoldsTooAndOnlyThere(String header) {
        assertThat(client.with(header).statuses(2, "GET /inline")).containsOnly(401);
        Reply refused = client.with(header).send("GET /inline");

        assertThat(refused.json().get("status").asInt())
                .isEqualTo(refused.status())
                .isEqualTo(429);
        assertThat(refused.header("WWW-Authenticate")).isNull();
        assertThat(user("pro").status("GET /inline")).isEqualTo(429);
        assertThat(user("pro").status("GET /api/a")).isEqualTo(200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"GET /inline", "GET /narrow"})
    void aRequestElsewhereDoesNotEarnAnotherGuess(String request) {
        Client guesser = client.with("Authorization: Basic YTpi");
        guesser.statuses(2, request);
        assertThat(client.status("GET /api/a")).isNotEqualTo(429);
        passwordsChecked.set(0);

        assertThat(guesser.status(request)).isEqualTo(429);
        assertThat(passwordsChecked).hasValue(0);
    }

    @Test
    void aRightPasswordBeyondTheLimitGetsNoSession() {
        Supplier<Reply> login =
                () -> client.post("/login", "application/x-www-form-urlencoded", "username=ana&password=right");
        assertThat(login.get().header("Set-Cookie")).startsWith("SESSION=");
        passwordsChecked.set(0);

        Reply refused = login.get();

        assertThat(passwordsChecked)
                .as("the limit exempts a plan, so the password is checked")
                .hasValue(1);
        assertThat(refused.status()).isEqualTo(429);
        assertThat(refused.header("Set-Cookie")).isNull();
    }

    @Test
    void aRequestThatPassesStillHasOneDecision() {
        assertThat(user("trial").statuses(3, "GET /api/a")).containsExactly(200, 429, 429);

        Reply reply = user("pro").send("GET /api/a");

        assertThat(reply.remaining("edge")).isEqualTo(3);
        assertThat(reply.remaining("daily")).isEqualTo(99);
    }

    @Test
    void aUserWhoHasUsedUpTheIpLayerStillReachesWhatHasNoLimit() {
        assertThat(user("pro").statuses(6, "GET /api/a")).endsWith(429);

        assertThat(user("pro").status("GET /no-route")).isEqualTo(404);
    }

    @Test
    void aTestCanMoveTheClock() {
        client.with(GUESS).statuses(5, "GET /api/a");

        limits.advance(Duration.ofMinutes(12).minusSeconds(1));
        assertThat(user("pro").send("GET /api/a").number("Retry-After")).isEqualTo(1);

        limits.advance(Duration.ofSeconds(1));
        assertThat(user("pro").statuses(2, "GET /api/a")).containsExactly(200, 429);
    }

    @Test
    void aResetForgetsIdempotencyKeys() {
        Client retrying = user("pro").with("Idempotency-Key: one");
        retrying.statuses(2, "POST /api/a");
        assertThat(upstream.seen()).hasSize(1);

        limits.reset();
        retrying.send("POST /api/a");

        assertThat(upstream.seen()).hasSize(2);
    }

    @Test
    void theAdminApiTakesItsOwnTokenAndTheAppsOtherEndpointsStayGuarded() {
        Client management = new Client(managementPort);
        Client admin = management.with("Authorization: Bearer an-admin-token");

        assertThat(admin.send("GET /actuator/sluice/status").json().get("replicas"))
                .hasSize(1);
        assertThat(admin.post("/actuator/sluice/block", "application/x-www-form-urlencoded", "ip=203.0.113.9&for=1h")
                        .status())
                .isEqualTo(200);
        assertThat(client.from("203.0.113.9").with(GUESS).send("GET /api/a").body())
                .contains("is blocked");
        assertThat(management.status("GET /actuator/sluice/console")).isEqualTo(200);
        assertThat(management
                        .with(issuer.bearer("sub", "ana"))
                        .send("GET /actuator/sluice/status")
                        .body())
                .contains("The admin token is wrong");
        assertThat(admin.statuses(6, "GET /actuator/metrics")).containsOnly(401);
    }

    private Client user(String plan) {
        return client.with(issuer.bearer("sub", "on-" + plan, "plan", plan));
    }
}
