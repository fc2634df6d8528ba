package dev.sluice.filter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.keys.KeyCache;
import dev.sluice.internal.policy.Digests;
import dev.sluice.request.Caller;
import dev.sluice.testing.Client;
import dev.sluice.testing.Issuer;
import dev.sluice.testing.KeyServer;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.ModelApi;
import dev.sluice.testing.ModelServer;
import dev.sluice.testing.MovableClock;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpHeaders;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Keys from a key service, where keys are, and what the upstream is told. Each test has an address and keys of its own. */
@Tag("slow")
class KeysOverHttpTest {

    @AutoClose
    static final KeyServer service = new KeyServer();

    @AutoClose
    static final Issuer issuer = new Issuer();

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .behindProxy()
            .with(MovableClock.class)
            .with(HostFilter.class)
            .set(service.settings())
            .set(
                    "sluice.keys.from=header:X-API-Key,header:x-goog-api-key,authorization:Bearer,authorization:token,basic,query:key",
                    "spring.security.oauth2.resourceserver.jwt.issuer-uri=" + issuer.url(),
                    "sluice.jwt.audiences=api",
                    "sluice.jwt.team-claim=ext.team",
                    "sluice.jwt.limits-claim=ext.limits",
                    "sluice.caller-timeout=1s")
            .policy(
                    "platform.yaml",
                    "plans: {anonymous: reject, free: {hourly: 9000/365d}, pro: {hourly: 9999/365d}, prepaid: {credit: {limit: 0/lifetime, by: tenant, cost: tokens}}}")
            .tenant("filed", "pro", "filed-key")
            .route("open", "")
            .routes("{id: down, uri: '" + Loopback.url(Loopback.freePort())
                    + "', predicates: ['Path=/down'], filters: [KeyRateLimit]}")
            .policyRoute()
            .start();

    private static final AtomicInteger tests = new AtomicInteger();

    private final String key = "key+" + tests.incrementAndGet() + "/";
    private final Client client = gateway.client().from("203.0.113." + tests.get());
    private final Client holder = client.with("X-API-Key: " + key);
    private final MovableClock clock = gateway.bean(MovableClock.class);

    static final class HostFilter {
        @Bean
        GlobalFilter showTheTenant() {
            return (exchange, chain) -> {
                exchange.getResponse()
                        .getHeaders()
                        .set(
                                "X-Host-Saw",
                                exchange.getAttributeOrDefault(Caller.ATTRIBUTE, Caller.ANONYMOUS)
                                        .toString());
                return chain.filter(exchange);
            };
        }
    }

    @BeforeEach
    void issueAKey() {
        service.issue(key, "tenant", "Acme", "plan", "pro", "client_id", "ci-" + tests.get())
                .issue(key + "ready", "plan", "pro")
                .answer(answer -> answer);
        await().pollDelay(Duration.ZERO)
                .until(() -> client.with("X-API-Key: " + key + "ready").status("GET /") == 200);
        gateway.upstream().reset();
    }

    @Test
    void requestsAtOnceShareOneLookUpAndOneCounter() {
        service.answer(answer -> answer.delayElement(Duration.ofMillis(200)));

        assertThat(Client.flood(50, 50, i -> holder.sendAsync("GET /"))).containsOnlyKeys(200);

        assertThat(holder.send("GET /").remaining("hourly")).isEqualTo(9999 - 51);
        assertThat(service.timesAskedAbout(key))
                .as("with the one that showed it ready")
                .isEqualTo(2);
    }

    @Test
    void aKeyInAFileAndAJwtAreNotLookedUp() {
        assertThat(Stream.of("X-API-Key: filed-key", issuer.bearer("sub", "ana", "plan", "pro")))
                .allMatch(header -> client.with(header).status("GET /") == 200);

        assertThat(service.timesAskedAbout("filed") + service.timesAskedAbout("ey"))
                .isZero();
    }

    @Test
    void anAnswerInUseIsRenewedInTheBackground() {
        holder.send("GET /");
        service.issue(key, "tenant", "acme", "plan", "free", "client_id", "ci");

        clock.advance(Duration.ofSeconds(46));

        assertThat(holder.send("GET /").number("RateLimit-Limit")).isEqualTo(9999);
        await().until(() -> holder.send("GET /").number("RateLimit-Limit") == 9000);
    }

    @Test
    void aRevokedKeyStopsAfterAMinuteAndAnExpiredOneAtOnce() {
        service.issue(key + "brief", "plan", "pro", "exp", clock.now().getEpochSecond() + 20);
        Client brief = client.with("X-API-Key: " + key + "brief");
        assertThat(List.of(holder.status("GET /"), brief.status("GET /"))).containsOnly(200);
        service.revoke(key);

        clock.advance(Duration.ofSeconds(21));
        assertThat(List.of(holder.status("GET /"), brief.status("GET /"))).containsExactly(200, 401);

        clock.advance(Duration.ofSeconds(40));
        await().until(() -> holder.status("GET /") == 401);
    }

    @ParameterizedTest
    @ValueSource(strings = {"frozen", "failing", "garbled"})
    void whileTheServiceIsDownKnownKeysWorkForAnHourAndOthersGet503(String how) {
        holder.send("GET /");
        service.answer(answer -> switch (how) {
            case "frozen" -> Mono.never();
            case "failing" -> Mono.error(new IllegalStateException("A failure of the test's own"));
            default -> Mono.just("<html>" + key);
        });

        clock.advance(Duration.ofMinutes(59));
        assertThat(holder.statuses(5, "GET /")).containsOnly(200);
        assertThat(client.with("X-API-Key: unseen-" + key).status("GET /")).isEqualTo(503);
        clock.advance(Duration.ofMinutes(2));
        assertThat(holder.status("GET /")).isEqualTo(503);
        assertThat(gateway.log())
                .anyMatch(line -> line.contains(
                        how.equals("frozen") ? "The key service is behind" : "A key could not be looked up"))
                .noneMatch(line -> line.contains(key) || line.contains("onErrorDropped"));
    }

    @Test
    void anAddressGetsAboutAHundredLookUpsThatFailAndAnyNumberThatSucceed() {
        IntStream.range(0, 300).forEach(i -> service.issue(key + i, "plan", "pro"));
        assertThat(Client.flood(300, 150, i -> holderOf(key + i).sendAsync("GET /")))
                .containsOnlyKeys(200);

        assertThat(Client.flood(600, 150, i -> holderOf("invented" + i).sendAsync("GET /")))
                .containsOnlyKeys(401, 429);

        assertThat(service.timesAskedAbout("invented")).isBetween(100L, 190L);
        assertThat(holderOf(key + 7).status("GET /")).isEqualTo(200);
        assertThat(gateway.client().with("X-API-Key: " + key).status("GET /")).isEqualTo(200);
    }

    @Test
    void aKeyWithoutAnIdHasACounterOfItsOwnAtEveryAddress() {
        service.issue(key, "plan", "pro", "sub", "ana").issue(key + "other", "plan", "pro", "sub", "ana");

        assertThat(Stream.of(holder, gateway.client().with("X-API-Key: " + key), holderOf(key + "other")))
                .map(one -> one.send("GET /").remaining("hourly"))
                .containsExactly(9998L, 9997L, 9998L);
    }

    @Test
    void anAnswerThatCannotBeMeantIsLogged() {
        service.issue(key, "plan", "enterprise", "time_zone", "PST");

        assertThat(holder.status("GET /")).isEqualTo(401);

        assertThat(String.join("\n", gateway.log()))
                .contains("names no plan of the policy", "names no tenant", "time_zone or billing_day is ignored");
    }

    @Test
    void aTokenForAnotherAudienceIsNoKey() {
        service.issue(key, "plan", "pro", "aud", List.of("other"));
        assertThat(holder.status("GET /")).isEqualTo(401);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "aud": "api", "token_type": "Bearer", "exp": "4102444800", "nbf": 1  | 200
            "aud": ["x", "api"], "token_type": "api_key", "exp": null, "cnf": {}  | 200
            "scope": "api"                                                       | 401
            "aud": [null]                                                        | 401
            "aud": "api", "token_type": "refresh_token"                          | 401
            "aud": "api", "token_type": "Bearer", "token_use": "refresh_token"   | 401
            "aud": "api", "typ": "Offline"                                       | 401
            "aud": "api", "typ": "ID"                                            | 401
            "aud": "api", "exp": "2020-01-01T00:00:00Z"                          | 401
            "aud": "api", "exp": -1                                              | 401
            "aud": "api", "exp": 1577836800000                                   | 401
            "aud": "api", "nbf": 4102444800                                      | 401
            "aud": "api", "cnf": {"jkt": "abc"}                                  | 401
            "aud": "api", "active": false                                        | 503
            """)
    void onlyATokenThatIsKnownToBeValidIsAKey(String members, int status) {
        service.answer(any -> Mono.just("{\"active\": true, \"plan\": \"pro\", " + members + "}"));

        assertThat(holder.status("GET /")).isEqualTo(status);
    }

    @Test
    void twoUsersOfAnAppShareNoCounterButTwoTokensOfAUserDo() {
        Stream.of("ana1", "ana2", "bob1")
                .forEach(name -> service.issue(
                                key + name,
                                "tenant",
                                key,
                                "plan",
                                "pro",
                                "client_id",
                                "app",
                                "sub",
                                name.substring(0, 3))
                        .issue(key + name + "named", "tenant", key, "plan", "pro", "key_id", "app", "sub", name));
        service.issue(key, "tenant", key, "plan", "pro", "client_id", "app");

        assertThat(Stream.of("ana1", "ana2", "bob1", "", "ana1named", "bob1named"))
                .map(name -> holderOf(key + name).send("GET /").remaining("hourly"))
                .containsExactly(9998L, 9997L, 9998L, 9998L, 9997L, 9996L);
        assertThat(toldToTheUpstream()).contains("x-sluice-key: app");
    }

    @Test
    void aClaimsNameMayLeadIntoAnObjectAndATokenBringsNumbersOnlyUnderItsOwnClaim() {
        Map<String, Object> nested = Map.of("team", "Research", "limits", Map.of("hourly", "7/365d"));
        service.issue(key, "tenant", key, "plan", "pro", "ext", nested);

        assertThat(holder.send("GET /").remaining("hourly")).isEqualTo(6);
        assertThat(toldToTheUpstream()).contains("x-sluice-team: research");
        assertThat(Stream.of("ext", "limits"))
                .map(claim -> issuer.bearer(
                        "sub", key + claim, "plan", "pro", claim, claim.equals("ext") ? nested : nested.get("limits")))
                .map(token -> client.with(token).send("GET /").number("RateLimit-Limit"))
                .containsExactly(7L, 9999L);
    }

    @Test
    void aStreamThatUsesUpItsCreditIsNotToldToRetry() {
        service.issue(key, "tenant", key, "plan", "prepaid", "limits", Map.of("credit", 100));
        gateway.upstream().answer(new ModelServer(events -> events));

        assertThat(holder.with("X-Output: 1000")
                        .post(ModelApi.CHAT.path(), "application/json", ModelApi.json("{'model':'m','stream':true}"))
                        .body())
                .contains("More credit is needed", "insufficient_quota")
                .doesNotContain("Try again");
    }

    @Test
    void aStreamGoesOnIfItsCreditIsToppedUpMeanwhile() {
        service.issue(key, "tenant", key, "plan", "prepaid", "limits", Map.of("credit", 100));
        gateway.upstream()
                .answer(new ModelServer(events -> events.doFirst(() -> {
                    service.issue(key, "tenant", key, "plan", "prepaid", "limits", Map.of("credit", 5000));
                    gateway.bean(KeyCache.class).forget(Set.of(key), Set.of());
                })));

        Client.Reply stream = holder.with("X-Output: 1000")
                .post(ModelApi.CHAT.path(), "application/json", ModelApi.json("{'model':'m','stream':true}"));

        assertThat(stream.header("RateLimit-Policy")).contains("q=100;");
        assertThat(ModelServer.wordsIn(stream.body())).isEqualTo(1000);
    }

    @Test
    void anInvalidNumberIsLoggedOnceWithItsTenant() {
        service.issue(key, "tenant", key, "plan", "pro", "limits", Map.of("hourly", "5/h", "daily", 5));

        assertThat(Stream.generate(() -> holder.send("GET /").number("RateLimit-Limit"))
                        .limit(3))
                .containsOnly(9999L);
        assertThat(gateway.log())
                .filteredOn(line -> line.contains("Tenant " + key))
                .hasSize(2)
                .anyMatch(line -> line.contains("\"hourly\" from the key service") && line.contains("per 365 days"));
    }

    @Test
    void anAnswerThatComesTooLateForItsRequestServesTheNext() {
        Sinks.Empty<Void> release = Sinks.empty();
        service.answer(answer -> release.asMono().then(answer));

        assertThat(holder.status("GET /")).isEqualTo(503);
        assertThat(gateway.bean(KeyCache.class).state()).isIn("behind", "failing");
        release.tryEmitEmpty();
        assertThat(holder.status("GET /")).isEqualTo(200);
        assertThat(service.timesAskedAbout(key))
                .as("with the one that showed it ready")
                .isEqualTo(2);
    }

    @ParameterizedTest
    @CsvSource({"other, , true", ", other, true", "acme, , false", ", own, false"})
    void forgettingDiscardsOnlyTheLookUpsThatItMeans(String tenant, String ofKey, boolean isKept) {
        Sinks.Empty<Void> release = Sinks.empty();
        service.answer(answer -> release.asMono().then(answer));
        CompletableFuture<Client.Reply> first = holder.sendAsync("GET /");
        await().pollInterval(Duration.ofMillis(5)).until(() -> service.timesAskedAbout(key) == 2);

        KeyCache cache = gateway.bean(KeyCache.class);
        cache.forget(
                tenant == null ? Set.of() : Set.of(tenant),
                ofKey == null ? Set.of() : Set.of(Digests.ofKey(ofKey.equals("own") ? key : ofKey)));
        release.tryEmitEmpty();

        assertThat(first.join().status()).isEqualTo(200);
        assertThat(cache.known(Digests.ofKey(key)) != null).isEqualTo(isKept);
    }

    @Test
    void twoGoodKeysAreRefusedAndJunkBesideOneIsNot() {
        assertThat(holder.with("Authorization: Bearer junk").status("GET /")).isEqualTo(200);
        assertThat(holder.with("Authorization: Bearer " + key + "ready").status("GET /"))
                .isEqualTo(400);
        service.issue(key + "unseen", "plan", "free");
        await().until(() ->
                holder.with("Authorization: Bearer " + key + "unseen").status("GET /") == 400);
    }

    @Test
    void aKeyIsFoundInEachPlaceThatIsListed() {
        assertThat(Stream.of(
                        "x-goog-api-key: " + key,
                        "Authorization: TOKEN  " + key,
                        "Authorization: Basic " + HttpHeaders.encodeBasicAuth(key, "", UTF_8),
                        "Authorization: Basic " + HttpHeaders.encodeBasicAuth("api", key, UTF_8)))
                .allMatch(header -> client.with(header).status("GET /") == 200);
        assertThat(service.timesAskedAbout("api")).isZero();
        assertThat(Stream.of(key, key.replace("+", "%2B")))
                .allMatch(written -> client.status("GET /?a=1&key=" + written) == 200);
        assertThat(client.with("Authorization: Basic !!!", "X-Other: " + key)
                        .send("GET /")
                        .json()
                        .get("detail")
                        .asString())
                .endsWith("Authorization: Basic or the parameter key.");
    }

    @Test
    void aKeyInAQueryIsNotLoggedWithAFailure() {
        assertThat(client.status("GET /down?key=filed-key")).isEqualTo(500);

        assertThat(gateway.log())
                .anyMatch(line -> line.contains("\"/down\""))
                .noneMatch(line -> line.contains("filed-key"));
    }

    @Test
    void theUpstreamAndTheHostsFiltersAreToldWhoCalls() {
        service.issue(
                key,
                "tenant",
                "Café 100%",
                "plan",
                "pro",
                "client_id",
                "CI\r\nX: 1",
                "sub",
                "ana",
                "iss",
                issuer.url());

        assertThat(holder.send("GET /").header("X-Host-Saw")).contains("café");

        assertThat(toldToTheUpstream())
                .containsExactlyInAnyOrder(
                        "x-sluice-tenant: caf%C3%A9%20100%25",
                        "x-sluice-plan: pro", "x-sluice-key: CI%0D%0AX:%201", "x-sluice-user: ana");
    }

    @ParameterizedTest
    @CsvSource({"/, 3", "/open, 0"})
    void noHeaderOfAClientsOwnPassesForThose(String path, int headers) throws IOException {
        try (Socket socket = client.open(
                "GET " + path
                        + " HTTP/1.1\nHost: x\nX-API-Key: filed-key\nX-Sluice-Tenant: evil\nx_sluice_plan: evil\nX.SLUICE.USER: evil\nConnection: X-Sluice-Key, X-Request-Id\n\n")) {
            assertThat(Client.statusLine(socket)).endsWith("200");
        }

        assertThat(toldToTheUpstream()).hasSize(headers).noneMatch(header -> header.contains("evil"));
        assertThat(gateway.upstream().seen().get(0).headers().get("X-Request-Id"))
                .isNotNull();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"req-1/2:3|true", "Root=1-67891233-abcdef|true", "a b|false", "=cmd|false", "<b>|false"})
    void aRequestsIdIsKeptIfItIsSane(String sent, boolean isKept) {
        gateway.upstream()
                .answer((request, response) -> response.header(
                                "X-Request-Id", request.requestHeaders().get("X-Request-Id"))
                        .send());

        String id = holder.with("X-Request-Id: " + sent).send("GET /").header("X-Request-Id");

        assertThat(gateway.upstream().seen().get(0).headers().getAll("X-Request-Id"))
                .containsExactly(id);
        assertThat(id).isEqualTo(isKept ? sent : UUID.fromString(id).toString());
        assertThat(client.send("GET /").header("X-Request-Id"))
                .as("of a refusal")
                .isNotNull()
                .isNotEqualTo(id);
    }

    private Client holderOf(String other) {
        return client.with("X-API-Key: " + other);
    }

    private static List<String> toldToTheUpstream() {
        return gateway.upstream().seen().get(0).headers().entries().stream()
                .map(header -> header.getKey().toLowerCase(Locale.ROOT) + ": " + header.getValue())
                .filter(header -> header.matches("x.sluice.*"))
                .toList();
    }
}
