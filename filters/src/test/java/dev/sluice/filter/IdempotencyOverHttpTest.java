package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.gateway.ExchangeAdapter;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.ExtendedData;
import dev.sluice.testing.Issuer;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.ReleasedData;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

@ParameterizedClass
@ValueSource(strings = {"memory", "redis"})
@Tag("slow")
class IdempotencyOverHttpTest {
    @AutoClose
    static final RedisServer redis = RedisServer.started();

    @AutoClose
    static final Issuer issuer = new Issuer();

    private static TestGateway gateway;

    @Parameter
    String store;

    private final AtomicInteger orders = new AtomicInteger();
    private final String credential = "Authorization: Bearer " + UUID.randomUUID();
    private Client client;

    /** Counts the clients that left before their answer, once every filter has heard of it. */
    static final class Departures implements WebFilter {

        final Semaphore noticed = new Semaphore(0);

        @Override
        public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
            ExchangeAdapter.lifecycleOf(exchange).outliveClient(Mono.fromRunnable(noticed::release));
            return chain.filter(exchange);
        }
    }

    @BeforeParameterizedClassInvocation
    static void start(String store) {
        gateway = new TestGateway()
                .with(Departures.class)
                .routes(
                        "{id: released, uri: 'http://127.0.0.1:1', predicates: ['Header=X-Route, released'], filters: [Idempotency]}")
                .route("orders", "IpRateLimit=100000/d, Idempotency")
                .route("slot", "{name: IpRateLimit, args: {in-flight: 1}}, Idempotency")
                .route("strict", "Idempotency=required")
                .routes(
                        "{id: retried, uri: '${upstream}', predicates: ['Path=/retried'], filters: [Idempotency, {name: Retry, args: {methods: POST}}]}")
                .routes("{id: dead, uri: '" + Loopback.url(Loopback.freePort())
                        + "', predicates: ['Path=/dead'], filters: [Idempotency]}")
                .policy("platform.yaml", "plans: {anonymous: unlimited, pro: unlimited}")
                .tenant("acme", "pro", "acme", "acme-1", "acme-2")
                .tenant("globex", "pro", "globex")
                .behindProxy()
                .set("spring.security.oauth2.resourceserver.jwt.issuer-uri=" + issuer.url(), "sluice.jwt.audiences=api")
                .set("sluice.idempotency.max-total=512KB")
                .set("sluice.store=" + store, "spring.data.redis.url=" + redis.url())
                .set(
                        "sluice.idempotency.max-response-size=1KB",
                        "sluice.idempotency.max-request-size=2KB",
                        "sluice.idempotency.max-per-caller=8KB")
                .start();
    }

    @AfterParameterizedClassInvocation
    static void stop() throws IOException {
        gateway.close();
    }

    @BeforeEach
    void forgetEarlierDepartures() {
        gateway.bean(Departures.class).noticed.drainPermits();
    }

    @BeforeEach
    void takeOrders() {
        client = gateway.client().with(credential, "Idempotency-Key: one");
        gateway.upstream().reset();
        answerAfter(Mono.empty());
    }

    @Test
    void aRepeatGetsTheFirstResponseWithoutItsCookie() {
        Reply first = order(client, "tea");
        Reply repeat = order(gateway.client().with(credential, "Idempotency-Key: \"one\""), "tea");

        assertThat(first).returns(201, Reply::status).returns("order 1 of tea", Reply::body);
        assertThat(first.header("Set-Cookie")).isNotNull();
        assertThat(first.header("Idempotent-Replayed")).isNull();
        assertThat(repeat).returns(201, Reply::status).returns("order 1 of tea", Reply::body);
        assertThat(Stream.of("Location", "Idempotent-Replayed", "Set-Cookie").map(repeat::header))
                .containsExactly("/orders/1", "true", null);
        assertThat(repeat.number("RateLimit-Remaining")).isLessThanOrEqualTo(first.number("RateLimit-Remaining"));
        assertThat(redis.commands().keys("*once*")).allSatisfy(key -> {
            assertThat(redis.commands().ttl(key)).isBetween(80_000L, 86_400L);
            assertThat(redis.commands().get(key)).doesNotContain("orders", "status");
        });
    }

    @Test
    void anotherMethodPathOrBodyIsRefused() {
        order(client, "tea");

        assertThat(order(client, "coffee").status()).isEqualTo(422);
        assertThat(Stream.of("PUT /orders", "POST /orders/x", "POST /orders?x")
                        .map(request -> client.sendAsync(request, BodyPublishers.ofString("tea"))
                                .join()
                                .status()))
                .containsOnly(422);
        assertThat(orders).hasValue(1);
    }

    @Test
    void nobodyGetsAnothersResponseAndWithoutACredentialNothingIsReplayed() {
        Client bare = gateway.client().with("Idempotency-Key: one");

        Stream.of(
                        client,
                        client.with("Cookie: a=1"),
                        client.with("X-API-Key: k"),
                        bare,
                        bare,
                        bare.with("X-API-Key: "),
                        bare.with("X-API-Key: "))
                .forEach(caller -> assertThat(order(caller, "tea").header("Idempotent-Replayed"))
                        .isNull());

        assertThat(orders).hasValue(7);
    }

    @Test
    void aKnownCallersKeysAreItsOwnWhateverItsCredentials() {
        Client keyed = gateway.client().with("Idempotency-Key: 1");
        assertThat(Stream.of(
                        keyed.with("X-API-Key: acme-1", "Cookie: lb=1"),
                        keyed.with("X-API-Key: acme-1", "Cookie: lb=2"),
                        keyed.with("Authorization: Bearer acme-2"),
                        keyed.with("X-API-Key: globex"),
                        keyed.with(issuer.bearer("sub", "ana", "tenant", "acme", "jti", "1")),
                        keyed.with(issuer.bearer("sub", "ana", "tenant", "acme", "jti", "refreshed")),
                        keyed.with(issuer.bearer("sub", "bo", "tenant", "acme"))))
                .map(caller -> order(caller, "tea").header("Location"))
                .containsExactly(
                        "/orders/1", "/orders/1", "/orders/1", "/orders/2", "/orders/3", "/orders/3", "/orders/4");
    }

    @ParameterizedTest
    @CsvSource({
        "key expired, key valid, 201, 1",
        "key valid, key expired, 410, 1",
        "valid, expired, 410, 1",
        "expired, valid, 410, 1",
        "key, nothing, 410, 1",
        "nothing, key, 410, 1",
        "key, valid, 201, 2",
        "key, rival, 201, 2"
    })
    void anUnguessableKeyRunsOnceUnlessItsSendersAreKnownToDiffer(String first, String second, int status, int runs) {
        Map<String, String> headers = Map.of(
                "key",
                "X-API-Key: globex",
                "rival",
                "X-API-Key: acme-1",
                "nothing",
                "X-Other: 1",
                "valid",
                issuer.bearer("sub", "ana"),
                "expired",
                issuer.bearer("sub", "ana", "exp", 1));
        Client keyed = gateway.client().with("Idempotency-Key: " + UUID.randomUUID());
        assertThat(Stream.of(first, second, second))
                .map(names -> order(
                                keyed.with(Stream.of(names.split(" ", -1))
                                        .map(headers::get)
                                        .toArray(String[]::new)),
                                "tea")
                        .status())
                .containsExactly(201, status, status);
        assertThat(orders).hasValue(runs);
    }

    @Test
    void anUnguessableKeyRunsOnceAndItsResponseGoesOnlyToTheSameCredentials() {
        for (Client first : List.of(gateway.client(), gateway.client().with(credential))) {
            String key = "Idempotency-Key: " + UUID.randomUUID();
            String answer = order(first.with(key), "tea").body();
            Reply other = order(gateway.client().with(key, "Authorization: Bearer refreshed"), "tea");
            assertThat(other.status()).isEqualTo(410);
            assertThat(other.body()).doesNotContain("201", "order");
            assertThat(order(first.with(key), "tea").body()).isEqualTo(answer);
        }
        assertThat(orders).hasValue(2);
    }

    @Test
    void aBrowsersMultipartRetryIsTheSameRequestAndCanTellThatItIsReplayed() {
        BiFunction<String, String, Reply> upload = (boundary, text) -> client.with("Origin: https://app.example")
                .post(
                        "/orders",
                        "multipart/form-data; boundary=" + boundary,
                        "--%1$s\r\nContent-Disposition: form-data; name=a\r\n\r\n%2$s\r\n--%1$s--\r\n"
                                .formatted(boundary.replace("\"", ""), text));
        assertThat(upload.apply("one", "tea").status()).isEqualTo(201);
        Reply repeat = upload.apply("\"an other\"", "tea");
        assertThat(repeat.header("Idempotent-Replayed")).isEqualTo("true");
        assertThat(repeat.header("Access-Control-Expose-Headers")).contains("Idempotent-Replayed");
        assertThat(upload.apply("one", "coffee").status()).isEqualTo(422);
    }

    @Test
    void unknownCallersFillOnlyTheirOwnPoolAndAreToldTheTrueWait() throws IOException {
        try (TestGateway small = new TestGateway()
                .route("orders", "Idempotency")
                .policy("platform.yaml", "plans: {anonymous: unlimited, pro: unlimited}")
                .tenant("acme", "pro", "acme")
                .behindProxy()
                .set(
                        "sluice.idempotency.max-total=16KB",
                        "sluice.store=" + store,
                        "spring.data.redis.url=" + redis.url(),
                        "sluice.redis.key-prefix=small")
                .start()) {
            Client keyed = small.client().with("Idempotency-Key: 1");
            List<Reply> invented = IntStream.range(0, 17)
                    .mapToObj(i ->
                            keyed.from("203.0.113." + i).with("Cookie: a=" + i).send("POST /orders"))
                    .toList();
            assertThat(invented).map(Reply::status).endsWith(200, 503);
            assertThat(invented.get(16).number("Retry-After")).isBetween(86_400L, 94_000L);
            assertThat(keyed.from("203.0.113.1").with("X-API-Key: acme").status("POST /orders"))
                    .isEqualTo(200);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRecordOfEachReleaseIsReplayed(boolean isExtended) {
        Map<String, byte[]> stored = isExtended ? ExtendedData.strings() : ReleasedData.redis();
        Assumptions.assumeTrue(store.equals("redis"), "memory ends with its process");
        redis.setAll(stored);
        Client repeat = gateway.client().with("X-Route: released", "X-API-Key: acme", "Idempotency-Key: one");
        assertThat(order(repeat, "tea"))
                .returns(201, Reply::status)
                .returns("order 1", Reply::body)
                .returns("/orders/1", reply -> reply.header("Location"));
        assertThat(order(repeat, "coffee").status()).isEqualTo(422);
        redis.commands().del(stored.keySet().toArray(String[]::new));
    }

    @Test
    void aClientThatLeavesCausesNoSecondRun() throws IOException {
        Sinks.Empty<Void> ready = Sinks.empty();
        answerAfter(ready.asMono());
        try (Socket leaving = client.open(
                "POST /orders HTTP/1.1\nHost: x\n" + credential + "\nIdempotency-Key: one\nContent-Length: 3\n\ntea")) {
            await().until(() ->
                    leaving.isConnected() && gateway.upstream().seen().size() == 1);
        }
        awaitADeparture();
        assertThat(order(client, "tea").status()).isEqualTo(409);

        ready.tryEmitEmpty();

        assertThat(await().until(() -> order(client, "tea"), reply -> reply.status() != 409)
                        .body())
                .isEqualTo("order 1 of tea");
        assertThat(gateway.upstream().seen()).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"text/plain", "text/event-stream"})
    void aResponseThatCannotBeKeptArrivesWholeAndIsNotRunAgain(String type) {
        gateway.upstream()
                .answer((request, response) -> response.header("Content-Type", type)
                        .sendString(Flux.range(0, 3000).map(i -> "x".repeat(100))));

        assertThat(order(client, "tea").body()).hasSize(300_000);
        assertThat(order(client, "tea"))
                .returns(410, Reply::status)
                .extracting(Reply::body)
                .asString()
                .contains("status 200");
        assertThat(gateway.upstream().seen()).hasSize(1);
    }

    @ParameterizedTest
    @CsvSource({"429, 2", "401, 2", "204, 1", "500, 1"})
    void onlyAnOutrightRefusalFreesTheKey(int status, int runs) {
        gateway.upstream().answer((request, response) -> response.status(status).send());

        assertThat(client.statuses(2, "POST /orders")).containsOnly(status);
        assertThat(gateway.upstream().seen()).hasSize(runs);
    }

    @Test
    void aRequestThatWasNeverSentCanBeRepeatedAndOneThatWasCutOffCannot() {
        assertThat(client.statuses(2, "POST /dead")).containsOnly(500);

        gateway.upstream()
                .answer((request, response) -> request.receive()
                        .then(Mono.fromRunnable(() -> response.withConnection(connection -> connection.dispose()))));

        assertThat(client.statuses(2, "POST /orders")).containsExactly(500, 410);
        assertThat(gateway.upstream().seen()).hasSize(1);
    }

    @Test
    void gatewaysOwnRetriesAreOneRun() {
        gateway.upstream()
                .answer((request, response) -> response.status(orders.incrementAndGet() == 1 ? 503 : 200)
                        .sendString(request.receive().aggregate().asString()));

        assertThat(Stream.generate(() ->
                                client.post("/retried", "text/plain", "tea").body())
                        .limit(2))
                .containsOnly("tea");
        assertThat(orders).hasValue(2);
    }

    @Test
    void aRefusalAfterAnAttemptThatMayHaveRunDoesNotFreeTheKey() {
        gateway.upstream()
                .answer((request, response) -> response.status(orders.incrementAndGet() == 1 ? 500 : 429)
                        .send());

        assertThat(client.statuses(2, "POST /retried")).containsExactly(429, 410);
    }

    @Test
    void anUpstreamThatAsksForARetryGetsOne() {
        gateway.upstream()
                .answer((request, response) -> response.status(orders.incrementAndGet() == 1 ? 503 : 200)
                        .header("Retry-After", "1")
                        .send());

        assertThat(client.statuses(3, "POST /orders")).containsExactly(503, 200, 200);
        assertThat(orders).hasValue(2);
    }

    @Test
    void aRequestKeepsItsSlotForAsLongAsItRunsWithoutItsClient() throws IOException {
        Sinks.Empty<Void> ready = Sinks.empty();
        answerAfter(ready.asMono());
        try (Socket leaving = client.open(
                "POST /slot HTTP/1.1\nHost: x\n" + credential + "\nIdempotency-Key: other\nContent-Length: 0\n\n")) {
            await().until(() ->
                    leaving.isConnected() && gateway.upstream().seen().size() == 1);
        }
        awaitADeparture();
        assertThat(client.status("POST /slot")).isEqualTo(429);

        ready.tryEmitEmpty();

        await().until(() -> client.status("POST /slot") == 201);
    }

    @Test
    void inventedCredentialsFillOnlyTheirAddressesRoom() {
        Client inventor = gateway.client().from("203.0.113.7").with("Idempotency-Key: one");

        assertThat(Client.flood(200, 1, i -> inventor.with("X-API-Key: k" + i).sendAsync("POST /orders")))
                .isEqualTo(Map.of(201, 64L, 429, 136L));
        assertThat(order(client, "tea").status()).isEqualTo(201);
    }

    @Test
    void aCallerThatFillsItsRoomLosesResponsesThenKeysAndNobodyElseDoes() {
        IntFunction<Reply> send =
                key -> order(gateway.client().with(credential, "Idempotency-Key: " + key), "x".repeat(1000));

        assertThat(IntStream.range(0, 17).mapToObj(send).map(Reply::status).toList())
                .endsWith(201, 429);
        assertThat(send.apply(0).status()).isEqualTo(201);
        assertThat(send.apply(7).status()).isEqualTo(410);
        assertThat(orders).hasValue(16);
        assertThat(order(client.with("Cookie: other=1"), "tea").status()).isEqualTo(201);
    }

    @Test
    void aKeyCanBeRequiredAndHasToBeClear() {
        assertThat(gateway.client().status("POST /strict")).isEqualTo(400);
        assertThat(gateway.client().status("GET /strict")).isEqualTo(201);
        assertThat(client.with("Idempotency-Key: two").status("POST /orders")).isEqualTo(400);
        assertThat(gateway.client()
                        .with(credential, "Idempotency-Key: " + "k".repeat(256))
                        .status("POST /orders"))
                .isEqualTo(400);
        assertThat(order(client, "x".repeat(3000)).status()).isEqualTo(413);
        assertThat(order(client, "tea").body()).isEqualTo("order 2 of tea");
    }

    @Test
    void whileTheStoreIsDownNothingWithAKeyGoesUpstream() {
        Assumptions.assumeTrue(store.equals("redis"), "memory does not fail");
        redis.freeze();
        try {
            assertThat(order(client, "tea").status()).isEqualTo(503);
            assertThat(order(gateway.client().with(credential), "tea").status()).isEqualTo(201);
        } finally {
            redis.thaw();
        }
        gateway.awaitHealthyStore();

        assertThat(order(client, "tea").body()).isEqualTo("order 2 of tea");
    }

    private void answerAfter(Mono<Void> ready) {
        gateway.upstream()
                .answer((request, response) -> request.receive()
                        .aggregate()
                        .asString()
                        .defaultIfEmpty("")
                        .delayUntil(body -> ready)
                        .flatMap(body -> response.status(201)
                                .header("Location", "/orders/" + orders.incrementAndGet())
                                .header("Set-Cookie", "session=1")
                                .sendString(Mono.just("order " + orders + " of " + body))
                                .then()));
    }

    private static Reply order(Client from, String what) {
        return from.post("/orders", "text/plain", what);
    }

    private static void awaitADeparture() {
        await().until(() -> gateway.bean(Departures.class).noticed.tryAcquire());
    }
}
