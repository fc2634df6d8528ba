package dev.sluice.filter;

import static dev.sluice.testing.ModelApi.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.ModelApi;
import dev.sluice.testing.Wire;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.http.server.HttpServerResponse;

/** Under a limit on models, a call is metered or it is refused. Each test calls from an address of its own. */
@Tag("slow")
class MeteredOrRefusedTest {

    private static final String POLICY = """
            prices:
              currency: USD
              models:
                big: {input: 10, output: 100}
                "*": {input: 1, output: 2, tiers: {priority: 2}}
            ip:
              money: {limit: 1 USD/month, except: [/open/**, /counted/**, /watched/**]}
              big: {when: {model: big}, limit: 2/365d, except: [/open/**, /watched/**]}
              watched: {match: /watched/**, limit: 1000/d, cost: tokens, mode: shadow}
            """;

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .behindProxy()
            .set("sluice.buffer-budget=4MB")
            .policy("platform.yaml", POLICY)
            .routes("{id: probe, uri: 'no://op', predicates: ['Path=/probe'], filters: [IpRateLimit]}")
            .route("fixed", "IpRateLimit, SetPath=/v1/chat/completions")
            .route("once", "IpRateLimit, Idempotency, {name: Retry, args: {retries: 1, methods: POST}}")
            .policyRoute()
            .start();

    private static final AtomicInteger addresses = new AtomicInteger();
    private static final String CHAT = ModelApi.CHAT.path();

    private final String address = "203.0.113." + addresses.incrementAndGet();
    private final Client client = gateway.client().from(address);
    private final Queue<String> received = new ConcurrentLinkedQueue<>();

    @BeforeEach
    void answerWithUsage() {
        answer("{'usage':{'prompt_tokens':10,'completion_tokens':5}}");
    }

    @ParameterizedTest
    @CsvSource({
        "/v1/responses, true",
        "/counted/v1/responses, true",
        "/open/v1/responses, false",
        "/watched/v1/responses, false"
    })
    void aWebSocketIsRefusedWhereALimitOnModelsCoversIt(String path, boolean isRefused) throws IOException {
        gateway.upstream()
                .answer((request, response) ->
                        response.sendWebsocket((in, out) -> in.receive().then()));

        try (Wire wire = gateway.client().connect()) {
            String reply = wire.send(
                            "GET " + path + " HTTP/1.1\nHost: x\nX-Forwarded-For: " + address
                                    + "\nConnection: Upgrade\nUpgrade: WebSocket\nSec-WebSocket-Version: 13\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\n\n")
                    .message();

            assertThat(reply).startsWith(isRefused ? "HTTP/1.1 426" : "HTTP/1.1 101");
            assertThat(reply.contains("Use plain HTTP")).isEqualTo(isRefused);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            /v1/responses         | {'model':'small','background':true} | background: true
            /v1/messages/batches  | {'requests':[]}                     | /v1/messages/batches
            /counted/v1/batches   | {'input_file_id':'f'}               | /counted/v1/batches
            /fixed/v1/files       | {'messages':[]}                     | leads to another call
            /fixed/openai/deployments/small/x | {'model':'big'}         | leads to another call
            /fixed/v1/completions | {'background':true}                 | background: true
            """)
    void aCallThatCannotBeMeteredNeverReachesTheUpstream(String path, String body, String reason) {
        Reply reply = call(path, body);

        assertThat(reply.status()).isEqualTo(400);
        assertThat(reply.json().at("/error/message").asString()).contains(reason);
        assertThat(received).isEmpty();
        assertThat(spent()).isZero();
    }

    @Test
    void aLimitThatOnlyGoesByTheModelCountsABackgroundCall() {
        assertThat(call("/counted/v1/responses", "{'model':'big','background':true}")
                        .remaining("big"))
                .isEqualTo(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/v1/conversations", "/v1/uploads", "/v1/vector_stores"})
    void aCallThatUsesNoTokensIsFree(String path) {
        answer("{'id':'a'}");

        assertThat(call(path, "{'name':'some words'}").status()).isEqualTo(200);
        assertThat(spent()).isZero();
    }

    @Test
    void anAdvisorMeetsItsModelsLimitsAndPaysItsPrices() {
        answer(
                "{'usage':{'input_tokens':200,'output_tokens':10,'iterations':[{'input_tokens':1000,'output_tokens':100,'model':'big'},"
                        + "{'input_tokens':200,'output_tokens':10}]}}");

        assertThat(Stream.generate(() -> call("/v1/messages", "{'model':'small','tools':[{'model':'big'}]}")
                                .status())
                        .limit(3))
                .containsExactly(200, 200, 429);
        assertThat(spent()).isEqualTo(2 * (20_000 + 220));
    }

    @Test
    void theTierThatIsAskedForIsReservedAndTheOneThatRanIsCharged() {
        Reply reply = call(CHAT, "{'model':'small','service_tier':'priority','max_tokens':100}");

        assertThat(reply.remaining("money")).isEqualTo(1_000_000 - 400);
        assertThat(spent()).isEqualTo(20);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "/once"})
    void aServerThatRefusesStreamOptionsGetsTheCallAsItCameAndIsRemembered(String route) {
        answer((body, response) -> body.contains("stream_options")
                ? response.status(422)
                        .header("X-Refused", "yes")
                        .sendString(Mono.just("Extra inputs are not permitted"))
                        .then()
                : response.header("Content-Type", "text/event-stream")
                        .sendString(Flux.fromIterable(
                                ModelApi.CHAT.stream(List.of("four", "five"), TokenUsage.NONE, false)))
                        .then());
        String body = json("{'model':'strict','stream':true,'prompt':'12345678'}");

        for (int i = 0; i < 2; i++) {
            Reply reply =
                    client.with("Idempotency-Key: " + UUID.randomUUID()).post(route + CHAT, "application/json", body);
            assertThat(reply.status()).isEqualTo(200);
            assertThat(reply.header("X-Refused")).isNull();
            assertThat(reply.body()).contains("five").endsWith("[DONE]\n\n");
        }

        assertThat(received).hasSize(3).endsWith(body, body);
        assertThat(spent()).isEqualTo(2 * (2 + 2 * 2));
    }

    @Test
    void anEstimateIsInTheDearerTierThatWasAskedFor() {
        answer("{'choices':[{'text':'12345678'}]}");

        call(CHAT, "{'model':'small','service_tier':'priority'}");

        assertThat(spent()).isEqualTo(2 * 2 * 2);
    }

    @Test
    void aSecondAttemptThatIsNoStreamTeachesNothing() {
        answer((body, response) -> response.status(body.contains("stream_options") ? 400 : 200)
                .sendString(Mono.just("{}"))
                .then());

        assertThat(Stream.generate(() ->
                                call(CHAT, "{'model':'picky','stream':'yes'}").status())
                        .limit(2))
                .containsOnly(200);
        assertThat(received).hasSize(4);
    }

    @Test
    void aCallThatIsInvalidAnywayTeachesNothing() {
        answer((body, response) -> response.status(400)
                .sendString(Mono.just("Unknown: stream_options"))
                .then());

        assertThat(Stream.generate(() ->
                                call(CHAT, "{'model':'lenient','stream':true}").status())
                        .limit(2))
                .containsOnly(400);
        assertThat(received).map(body -> body.contains("include_usage")).containsExactly(true, false, true, false);
        assertThat(spent()).isZero();
    }

    @Test
    void aCompressedBodyThatCanNeverBeKeptIsTooLarge() throws IOException {
        ByteArrayOutputStream compressed = new ByteArrayOutputStream();
        try (GZIPOutputStream gzip = new GZIPOutputStream(compressed)) {
            gzip.write(json(
                            "{'prompt':'%s'}",
                            new Random(1)
                                    .ints(3_000_000, 0, 2)
                                    .mapToObj(Integer::toString)
                                    .collect(joining()))
                    .getBytes(UTF_8));
        }

        assertThat(client.with("Content-Encoding: gzip")
                        .sendAsync("POST " + CHAT, BodyPublishers.ofByteArray(compressed.toByteArray()))
                        .join()
                        .status())
                .isEqualTo(413);
    }

    private void answer(String json) {
        answer((body, response) -> response.sendString(Mono.just(json(json))).then());
    }

    private void answer(BiFunction<String, HttpServerResponse, Mono<Void>> answer) {
        gateway.upstream()
                .answer((request, response) -> request.receive()
                        .aggregate()
                        .asString()
                        .defaultIfEmpty("")
                        .doOnNext(received::add)
                        .flatMap(body -> answer.apply(body, response)));
    }

    private Reply call(String path, String body) {
        return client.post(path, "application/json", json(body));
    }

    /** The millionths that this test's address has been charged, without the one that the probe reserves. */
    private long spent() {
        return 1_000_000 - client.send("POST /probe").remaining("money") - 1;
    }
}
