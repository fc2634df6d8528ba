package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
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
import reactor.core.publisher.SignalType;
import reactor.core.publisher.Sinks;

@ParameterizedClass
@ValueSource(strings = {"memory", "redis"})
@Tag("slow")
class IdempotencyOverHttpTest {
    @AutoClose
    static final RedisServer redis = RedisServer.started();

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
            return chain.filter(exchange).doFinally(signal -> noticed.release(signal == SignalType.CANCEL ? 1 : 0));
        }
    }

    @BeforeParameterizedClassInvocation
    static void start(String store) {
        gateway = new TestGateway()
                .with(Departures.class)
                .route("orders", "IpRateLimit=100000/d, Idempotency")
                .route("slot", "{name: IpRateLimit, args: {in-flight: 1}}, Idempotency")
                .route("strict", "Idempotency=required")
                .routes(
                        "{id: retried, uri: '${upstream}', predicates: ['Path=/retried'], filters: [Idempotency, {name: Retry, args: {methods: POST}}]}")
                .routes("{id: dead, uri: '" + Loopback.url(Loopback.freePort())
                        + "', predicates: ['Path=/dead'], filters: [Idempotency]}")
                .behindProxy()
                .set("sluice.idempotency.max-total=1MB")
                .set("sluice.store=" + store, "spring.data.redis.url=" + redis.url())
                .set(
                        "sluice.idempotency.max-response-size=1KB",
                        "sluice.idempotency.max-request-size=2KB",
                        "sluice.idempotency.max-per-caller=16KB")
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
                .isEqualTo(Map.of(201, 128L, 429, 72L));
        assertThat(order(client, "tea").status()).isEqualTo(201);
    }

    @Test
    void aCallerThatFillsItsRoomLosesResponsesThenKeysAndNobodyElseDoes() {
        IntFunction<Reply> send =
                key -> order(gateway.client().with(credential, "Idempotency-Key: " + key), "x".repeat(1000));

        assertThat(IntStream.range(0, 9).mapToObj(send).map(Reply::status))
                .containsExactly(201, 201, 201, 201, 201, 201, 201, 201, 429);
        assertThat(send.apply(0).status()).isEqualTo(201);
        assertThat(send.apply(7).status()).isEqualTo(410);
        assertThat(orders).hasValue(8);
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
