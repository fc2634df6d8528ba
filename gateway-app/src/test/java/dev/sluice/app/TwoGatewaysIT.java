package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import dev.sluice.testing.Wire;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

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
                  login: {match: POST /login, by: body:username, limit: 5/15m, algorithm: sliding-log, refund-on: 2xx}
                  token-bucket: {match: /token-bucket, limit: 50/d}
                  fixed-window: {match: /fixed-window, limit: 50/365d, algorithm: fixed-window}
                  sliding-window: {match: /sliding-window, limit: 50/d, algorithm: sliding-window}
                  sliding-log: {match: /sliding-log, limit: 50/d, algorithm: sliding-log}
                  leaky-bucket: {match: /leaky-bucket, limit: 1/d, algorithm: leaky-bucket, queue: 49}
                  in-flight: {match: /in-flight, in-flight: 50}
                  one-slot: {match: /one-at-a-time, in-flight: 1}
                  one-refund: {match: /one-at-a-time, limit: 1/d, refund-on: 2xx}
                """);
        String route = "--spring.cloud.gateway.server.webflux.routes[0].";
        String[] arguments = {
            "--upstream",
            upstream.url(),
            "--policies",
            ".",
            "--redis",
            redis.url(),
            "--sluice.trusted-proxies=" + Loopback.HOST,
            route + "id=orders",
            route + "uri=" + upstream.url(),
            route + "predicates[0]=Path=/orders",
            route + "filters[0]=Idempotency"
        };
        first = Jar.run(directory, arguments);
        second = Jar.run(directory, arguments);
        gateways = List.of(first.client(), second.client());
    }

    @BeforeEach
    void forgetEarlierRequests() {
        upstream.reset();
    }

    @AfterEach
    void nothingFellBack() {
        for (Jar jar : List.of(first, second)) {
            assertThat(jar.fallbackDecisions()).isZero();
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

    /** The upstream holds back its answers, so that the 50 who got a place are the 50 who were not refused. */
    @ParameterizedTest
    @EnumSource
    void everyAlgorithmAdmitsExactlyItsLimit(Algorithm algorithm) {
        upstream.answer((request, response) -> Mono.never());
        List<CompletableFuture<Reply>> replies = IntStream.range(0, 400)
                .mapToObj(i -> gateways.get(i % 2).sendAsync("GET /" + algorithm))
                .toList();
        int reachTheUpstream = algorithm == Algorithm.LEAKY_BUCKET ? 1 : 50;

        await().atMost(Duration.ofSeconds(60))
                .during(Duration.ofMillis(300))
                .until(() -> replies.stream().filter(CompletableFuture::isDone).count() == 350
                        && upstream.seen().size() == reachTheUpstream);
        assertThat(replies)
                .filteredOn(CompletableFuture::isDone)
                .allMatch(reply -> reply.join().status() == 429);
        replies.forEach(reply -> reply.cancel(true));
    }

    @Test
    void parallelGuessesCannotSlipThroughARefund() {
        upstream.answer((request, response) -> request.receive()
                .aggregate()
                .asString()
                .flatMap(form ->
                        response.status(form.endsWith("right") ? 200 : 401).send()));
        BiFunction<Integer, String, CompletableFuture<Reply>> login = (i, form) -> gateways.get(i % 2)
                .from("198.51.100." + i)
                .with("Content-Type: application/x-www-form-urlencoded")
                .sendAsync("POST /login", BodyPublishers.ofString(form));

        assertThat(Client.flood(200, 200, i -> login.apply(i, "username=ana&password=guess" + i)))
                .isEqualTo(Map.of(401, 5L, 429, 195L));
        assertThat(upstream.seen()).hasSize(5);
        assertThat(Client.flood(20, 1, i -> login.apply(i, "username=bo&password=right")))
                .isEqualTo(Map.of(200, 20L));
    }

    @ParameterizedTest
    @ValueSource(strings = {"sized", "chunked", "empty"})
    void aClientThatSendsOneRequestAtATimeIsNeverRefused(String body) {
        upstream.answer((request, response) -> switch (body) {
            case "sized" -> response.sendString(Mono.just("ok"));
            case "chunked" -> response.sendString(Flux.just("o", "k"));
            default -> response.status(204).send();
        });

        assertThat(Client.flood(150, 1, i -> gateways.get(i % 2).sendAsync("GET /one-at-a-time")))
                .isEqualTo(Map.of(body.equals("empty") ? 204 : 200, 150L));
    }

    /** The gateway is stopped while they are sent, so that it finds them all waiting however fast the machine is. */
    @Test
    void concurrentRequestsShareCalls() throws IOException {
        String request = "GET /ample HTTP/1.1\nHost: x\n\n";
        try (Flood flood = new Flood(gateways.get(0))) {
            List<Wire> wires = flood.open(200, i -> request);
            for (Wire wire : wires) {
                wire.message();
            }
            long before = redis.scriptCalls();

            first.signal("STOP");
            try {
                for (Wire wire : wires) {
                    wire.send(request);
                }
            } finally {
                first.signal("CONT");
            }

            for (Wire wire : wires) {
                assertThat(wire.message()).startsWith("HTTP/1.1 200");
            }
            assertThat(redis.scriptCalls() - before).isBetween(1L, 20L);
        }
    }

    /** As a long garbage collection would, while calls to Redis are under way. */
    @Test
    void aPauseOfTheGatewayIsNotRedissSilence() throws InterruptedException {
        CompletableFuture<Map<Integer, Long>> load = CompletableFuture.supplyAsync(
                () -> Client.flood(3000, 64, i -> gateways.get(0).sendAsync("GET /ample")));
        for (int pauses = 0; pauses < 8 && !load.isDone(); pauses++) {
            Thread.sleep(50);
            first.signal("STOP");
            Thread.sleep(400);
            first.signal("CONT");
        }

        assertThat(load.join()).containsOnlyKeys(200);
    }

    @Test
    void aRefusedFloodHardlyTouchesRedis() {
        gateways.get(0).send("GET /once");
        long before = redis.scriptCalls();

        assertThat(Client.flood(4000, 16, i -> gateways.get(0).sendAsync("GET /once")))
                .isEqualTo(Map.of(429, 4000L));

        assertThat(redis.scriptCalls() - before).isLessThan(100);
    }

    @Test
    void fiftyPostsWithOneKeyRunOnce() {
        Sinks.Empty<Void> ready = Sinks.empty();
        upstream.answer((request, response) ->
                response.status(201).sendString(ready.asMono().thenReturn("order " + UUID.randomUUID())));
        IntFunction<CompletableFuture<Reply>> order = i -> gateways.get(i % 2)
                .with("X-API-Key: k", "Idempotency-Key: one")
                .sendAsync("POST /orders", BodyPublishers.ofString("tea"));
        List<CompletableFuture<Reply>> replies =
                IntStream.range(0, 50).mapToObj(order).toList();
        await().atMost(Duration.ofSeconds(30))
                .until(() -> replies.stream().filter(CompletableFuture::isDone).count() == 49);
        ready.tryEmitEmpty();

        List<Reply> ran = replies.stream()
                .map(CompletableFuture::join)
                .filter(reply -> reply.status() != 409)
                .toList();

        assertThat(ran).singleElement().returns(201, Reply::status);
        assertThat(IntStream.range(0, 2).mapToObj(order).map(CompletableFuture::join))
                .allMatch(repeat -> repeat.status() == 201
                        && repeat.body().equals(ran.get(0).body()));
        assertThat(upstream.seen()).hasSize(1);
    }

    @Test
    void healthIsOnTheManagementPortOnly() {
        assertThat(first.store("state")).isEqualTo("up");
        assertThat(gateways.get(0).send("GET /actuator/health").body())
                .as("the upstream's answer")
                .isEqualTo("ok");
    }
}
