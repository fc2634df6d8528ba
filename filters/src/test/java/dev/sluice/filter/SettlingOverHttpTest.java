package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublishers;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Costs, refunds, slots and queues, on each store. Limits last a year, so that nothing refills during a test. */
@ParameterizedClass
@ValueSource(strings = {"memory", "redis"})
@Tag("slow")
class SettlingOverHttpTest {

    @AutoClose
    static final RedisServer redis = RedisServer.started();

    private static final AtomicInteger addresses = new AtomicInteger();
    private static TestGateway gateway;

    private final String address = "203.0.113." + addresses.incrementAndGet();
    private final Client client = gateway.client().from(address);
    private final Upstream upstream = gateway.upstream();
    private final Sinks.Empty<String> release = Sinks.empty();

    @org.junit.jupiter.params.Parameter
    String store;

    @BeforeParameterizedClassInvocation
    static void start(String store) {
        gateway = new TestGateway()
                .behindProxy()
                .set("sluice.store=" + store, "spring.data.redis.url=" + redis.url())
                .route("methods", limit("limit: 100/365d, cost: {GET: 2, post: 5, OPTIONS: 0}"))
                .route("bytes", limit("limit: 1KB/365d, cost: request-bytes, reserve: 100"))
                .route("time", limit("limit: 100000/365d, cost: duration-ms, reserve: 50000"))
                .route(
                        "tokens",
                        "RemoveResponseHeader=X-Tokens, "
                                + limit(
                                        "limit: 1000/365d, cost: 'response-header:X-Tokens', reserve: 100, refund-on: 5xx"))
                .route("refund", limit("limit: 2/365d, refund-on: [304, 5xx]"))
                .routes("{id: down, uri: '" + Loopback.url(Loopback.freePort())
                        + "', predicates: ['Path=/down'], filters: [" + limit("limit: 5/365d, refund-on: 5xx")
                        + ", {name: IpRateLimit, args: {in-flight: 1}}]}")
                .route("slots", limit("in-flight: 2"))
                .route("late-slots", limit("in-flight: 1, order: 10"))
                .route("queue", limit("limit: 2/s, algorithm: leaky-bucket, queue: 3"))
                .route("block", limit("limit: 1/s, block-for: 1h"))
                .route(
                        "shadow",
                        limit("limit: 1/365d, mode: shadow")
                                + ", {name: IpRateLimit, args: {name: zero, limit: 0/s, mode: shadow}}")
                .start();
    }

    @AfterParameterizedClassInvocation
    static void stop() throws IOException {
        gateway.close();
    }

    @AfterEach
    void letRequestsEnd() {
        release.tryEmitEmpty();
        upstream.reset();
    }

    @Test
    void aMethodCostsWhatThePolicySays() {
        assertThat(Stream.of("GET", "HEAD", "POST", "DELETE"))
                .map(method -> client.send(method + " /methods").remaining("it"))
                .containsExactly(98L, 96L, 91L, 90L);
        assertThat(client.send("OPTIONS /methods").header("RateLimit")).isNull();
    }

    @Test
    void aDeclaredBodyIsChargedUpFrontOrToldThatItCanNeverFit() {
        assertThat(client.post("/bytes", "text/plain", "x".repeat(24)).remaining("it"))
                .isEqualTo(1000);
        assertThat(client.post("/bytes", "text/plain", "x".repeat(1025))
                        .json()
                        .get("detail")
                        .asString())
                .isEqualTo(
                        "The limit \"it\" allows 1 KB per 365 days. This request costs 1025 bytes, which can never fit. Waiting will not help.");
    }

    @Test
    void aChunkedBodyIsSettledAfterwardsAndMayLeaveDebt() {
        upstream.answer((request, response) -> request.receive().then());
        IntFunction<Reply> upload =
                size -> client.sendAsync("PUT /bytes", BodyPublishers.ofByteArrays(List.of(new byte[size])))
                        .join();

        assertThat(upload.apply(10).remaining("it")).isEqualTo(924);
        assertThat(upload.apply(5000).remaining("it")).isEqualTo(914);
        assertThat(upload.apply(1).status()).isEqualTo(429);
    }

    @Test
    void anAbandonedUploadKeepsItsReserve() throws IOException {
        hangUpOnceItArrives("PUT /bytes", "Transfer-Encoding: chunked\n\n1\nx\n");

        assertThat(client.post("/bytes", "text/plain", "x").remaining("it")).isEqualTo(923);
    }

    @Test
    void timeIsChargedAsItPassedUnlessTheClientHangsUp() throws IOException {
        upstream.answer(
                (request, response) -> Mono.delay(Duration.ofMillis(200)).then());
        client.send("GET /time");
        upstream.reset();
        assertThat(client.send("GET /time").remaining("it")).isBetween(1L, 50_000L - 200);

        hangUpOnceItArrives("GET /time", "\n");
        assertThat(client.status("GET /time")).isEqualTo(429);
    }

    @ParameterizedTest
    @CsvSource({
        "200, 30, 870",
        "200, 0, 900",
        "200, 700, 200",
        "200, , 800",
        "200, -5, 800",
        "200, 1.5, 800",
        "200, 9999999999999, 800",
        "200, lots, 800",
        "503, 700, 900"
    })
    void theUpstreamsCountReplacesTheReserveIfItMakesSense(int status, String tokens, long remainingDuringTheNext) {
        upstream.answer((request, response) -> (tokens == null ? response : response.header("X-Tokens", tokens))
                .status(status)
                .send());

        assertThat(client.send("GET /tokens").remaining("it")).isEqualTo(900);
        assertThat(client.send("GET /tokens").remaining("it")).isEqualTo(remainingDuringTheNext);
    }

    @Test
    void hangingUpBeforeTheCountEarnsNothing() throws IOException {
        hangUpOnceItArrives("GET /tokens", "\n");

        assertThat(client.send("GET /tokens").remaining("it")).isEqualTo(800);
    }

    @Test
    void aChargeIsHeldWhileItsRequestRunsAndGivenBackOnItsStatus() {
        upstream.answer((request, response) ->
                release.asMono().then(Mono.defer(() -> response.status(304).send())));
        List<CompletableFuture<Reply>> running =
                List.of(client.sendAsync("GET /refund"), client.sendAsync("GET /refund"));
        await().until(() -> upstream.seen().size() == 2);
        assertThat(client.status("GET /refund")).isEqualTo(429);

        release.tryEmitEmpty();
        running.forEach(CompletableFuture::join);
        assertThat(client.statuses(5, "GET /refund")).containsOnly(304);
        upstream.reset();
        assertThat(client.statuses(3, "GET /refund")).containsExactly(200, 200, 429);
    }

    @Test
    void anUpstreamThatIsDownFreesTheSlotAndCountsAsAServerError() {
        assertThat(client.statuses(6, "GET /down")).containsOnly(500);
    }

    @Test
    void aSlotIsHeldUntilItsRequestEnds() {
        upstream.answer((request, response) -> response.sendString(release.asMono()));
        List<CompletableFuture<Reply>> running =
                List.of(client.sendAsync("GET /slots"), client.sendAsync("GET /slots"));
        await().until(() -> upstream.seen().size() == 2);

        Reply refusal = client.send("GET /slots");
        assertThat(refusal.header("Retry-After")).isEqualTo("1");
        assertThat(refusal.header("RateLimit-Policy")).isEqualTo("\"it\";q=2;qu=\"concurrent-requests\"");
        assertThat(refusal.json().get("detail").asString()).contains("cannot be known");

        release.tryEmitEmpty();
        running.forEach(CompletableFuture::join);
        await().until(() -> client.send("GET /slots").remaining("it") == 1);
    }

    @Test
    void aStreamHoldsItsSlotUntilItsClientLeavesEvenBehindALateFilter() throws IOException {
        upstream.answer((request, response) ->
                response.sse().sendString(Flux.concat(Mono.just("data: a\n\n"), release.asMono())));
        try (Socket stream = client.open("GET /late-slots HTTP/1.1\nHost: x\nX-Forwarded-For: " + address + "\n\n")) {
            assertThat(Client.statusLine(stream)).endsWith("200");
            upstream.reset();
            assertThat(client.status("GET /late-slots")).isEqualTo(429);
        }

        await().until(() -> client.status("GET /late-slots") == 200);
    }

    @Test
    void aClientThatLeavesTheQueueNeverReachesTheUpstream() throws Exception {
        Function<String, String> request = name ->
                "POST /queue/" + name + " HTTP/1.1\nHost: x\nX-Forwarded-For: " + address + "\nContent-Length: 1\n\nx";
        client.send("GET /queue/first");
        Socket leaving = client.open(request.apply("leaves"));
        try (Socket staying = client.open(request.apply("stays"))) {
            Thread.sleep(100);
            leaving.close();
            assertThat(Client.statusLine(staying)).endsWith("200");
        }

        assertThat(client.status("GET /queue/last")).isEqualTo(200);
        assertThat(upstream.seen())
                .map(Upstream.Seen::uri)
                .containsExactly("/queue/first", "/queue/stays", "/queue/last");
    }

    @Test
    void aBlockOutlastsTheLimitThatWasExceeded() {
        Reply refusal = await().pollInterval(Duration.ofMillis(1))
                .until(() -> client.send("GET /block"), reply -> reply.status() == 429);

        assertThat(refusal.number("Retry-After")).isEqualTo(3600);
    }

    @Test
    void aShadowLimitIsSeenByTheOperatorAlone() {
        for (int i = 0; i < 3; i++) {
            Reply reply = client.send("GET /shadow");
            assertThat(reply.status()).isEqualTo(200);
            assertThat(reply.headers().map().keySet()).noneMatch(name -> name.contains("ratelimit"));
        }

        assertThat(Stream.of("it", "zero"))
                .map(name -> gateway.count("sluice.shadow.refusals", "limit", name))
                .containsExactly(2L, 3L);
        assertThat(gateway.log())
                .filteredOn(line -> line.contains("shadow limit \"it\""))
                .hasSize(1);
    }

    private void hangUpOnceItArrives(String request, String rest) throws IOException {
        upstream.reset();
        CompletableFuture<Void> cutOff = new CompletableFuture<>();
        upstream.answer((in, out) -> {
            in.withConnection(
                    connection -> connection.channel().closeFuture().addListener(closed -> cutOff.complete(null)));
            return in.receive().then(Mono.<Void>never()).onErrorComplete();
        });
        try (Socket socket = client.open(request + " HTTP/1.1\nHost: x\nX-Forwarded-For: " + address + "\n" + rest)) {
            await().until(() -> socket.isConnected() && upstream.seen().size() == 1);
        }
        cutOff.join();
        upstream.reset();
    }

    private static String limit(String fields) {
        return "{name: IpRateLimit, args: {name: it, " + fields + "}}";
    }
}
