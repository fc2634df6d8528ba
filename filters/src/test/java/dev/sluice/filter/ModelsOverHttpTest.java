package dev.sluice.filter;

import static dev.sluice.testing.ModelApi.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.ModelApi;
import dev.sluice.testing.ModelServer;
import dev.sluice.testing.OrderCases;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublishers;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Limits in tokens and money, in Redis. Each test calls from an address of its own, and most limits last a year. */
@Tag("slow")
class ModelsOverHttpTest implements OrderCases {

    private static final String POLICY = """
            prices:
              currency: USD
              models:
                big-*: {input: 2.50, cached-input: 0.25, output: 10}
                small: {input: 0.15, output: 0.60}
            ip:
              tokens: {limit: 10_000/365d, algorithm: fixed-window, cost: tokens}
              input: {limit: 1_000_000/365d, algorithm: fixed-window, cost: input-tokens}
              output: {limit: 1_000_000/365d, algorithm: fixed-window, cost: output-tokens}
              money: {limit: 1 USD/month}
              calls: {limit: 100/365d, by: [ip, model]}
              big: {when: {model: big-*}, limit: 50/365d}
              short: {when: {header:X-Short: "*"}, limit: 2000/h, algorithm: fixed-window, cost: tokens}
              cents: {when: {query:cents: [yes, ja]}, limit: 0.01 USD/month}
              slots: {in-flight: 2}
            """;

    @AutoClose
    static final RedisServer redis = RedisServer.started();

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .behindProxy()
            .set("spring.data.redis.url=" + redis.url())
            .policy("platform.yaml", POLICY)
            .routes(String.join("\n  - ", OrderCases.routes()))
            .routes("{id: probe, uri: 'no://op', predicates: ['Path=/probe'], filters: [IpRateLimit, SetStatus=400]}")
            .routes(
                    "{id: hurried, uri: '${upstream}', predicates: ['Path=/hurried'], filters: [IpRateLimit], metadata: {response-timeout: 100}}")
            .routes("{id: down, uri: '" + Loopback.url(Loopback.freePort())
                    + "', predicates: ['Path=/down'], filters: [IpRateLimit]}")
            .routes("{id: nowhere, uri: 'no://op', predicates: ['Path=/nowhere'], filters: [IpRateLimit]}")
            .route("restated", "IpRateLimit, SetStatus=404")
            .route("once", "IpRateLimit, Idempotency")
            .route("again", "IpRateLimit, {name: Retry, args: {retries: 1, methods: POST}}")
            .route(
                    "graphql",
                    "{name: IpRateLimit, args: {name: points, limit: 1000/365d, cost: 'response-json:extensions.cost', reserve: 100}}, "
                            + "{name: IpRateLimit, args: {name: login, limit: 1/365d, when: {body:operationName: [Login, SignIn], host: '127.*'}}}")
            .policyRoute()
            .start();

    private static final AtomicInteger addresses = new AtomicInteger();
    private static final String CHAT = ModelApi.CHAT.path();
    private static final String STREAM = json("{'model':'small','stream':true}");
    private static final String WHOLE = json("{'model':'small'}");

    private final String address = "203.0.113." + addresses.incrementAndGet();
    private final Client client = gateway.client().from(address).with("Accept-Encoding: gzip");
    private final Upstream upstream = gateway.upstream();
    private ModelServer models;

    @Override
    public Client client() {
        return client;
    }

    @Override
    public Upstream upstream() {
        return upstream;
    }

    @BeforeEach
    void answerAsAModel() {
        answer(events -> events);
    }

    @ParameterizedTest
    @EnumSource(ModelApi.class)
    void whatWasReportedIsChargedWholeOrStreamed(ModelApi api) {
        long output = api == ModelApi.EMBEDDINGS ? 0 : 1500;
        Client caller = client.with("X-Input: 700", "X-Output: " + output);

        assertThat(call(caller, api.path(), "{}").body())
                .isEqualTo(api.whole(ModelServer.WORD.repeat((int) output), TokenUsage.of(700, output)));
        assertThat(ModelServer.wordsIn(
                        call(caller, api.path(), json("{'stream':true}")).body()))
                .isEqualTo(output);

        assertThat(used()).containsExactly(1400L, 2 * output);
    }

    @Test
    void usageIsAskedForAndShownOnlyToAClientThatAskedToo() {
        assertThat(call(client, CHAT, STREAM).body())
                .doesNotContain("prompt_tokens")
                .endsWith("data: [DONE]\n\n");
        assertThat(call(client, CHAT, json("{'stream':true,'stream_options':{'include_usage':true}}"))
                        .body())
                .contains("prompt_tokens");

        assertThat(used()).containsExactly(20L, 10L);
    }

    @Test
    void aCompressedRequestIsReadToo() throws IOException {
        ByteArrayOutputStream compressed = new ByteArrayOutputStream();
        try (GZIPOutputStream gzip = new GZIPOutputStream(compressed)) {
            gzip.write(json("{'model':'big-1','stream':true}").getBytes(UTF_8));
        }

        Reply reply = client.with("Content-Encoding: gzip")
                .sendAsync("POST " + CHAT, BodyPublishers.ofByteArray(compressed.toByteArray()))
                .join();

        assertThat(reply.remaining("big")).isEqualTo(49);
        assertThat(used()).containsExactly(10L, 5L);
    }

    @Test
    void aResponseThatIsCompressedAllTheSameKeepsItsReserve() throws IOException {
        ByteArrayOutputStream compressed = new ByteArrayOutputStream();
        try (GZIPOutputStream gzip = new GZIPOutputStream(compressed)) {
            gzip.write(ModelApi.CHAT.whole("Hello", TokenUsage.of(10, 5)).getBytes(UTF_8));
        }
        upstream.answer((request, response) ->
                response.header("Content-Encoding", "gzip").sendByteArray(Mono.just(compressed.toByteArray())));
        long missing = gateway.count("sluice.usage.missing");

        assertThat(call(client, CHAT, WHOLE).header("Content-Encoding")).isEqualTo("gzip");

        assertThat(used()).containsExactly(1L, 1000L);
        assertThat(gateway.count("sluice.usage.missing")).isEqualTo(missing + 1);
    }

    @Test
    void aStreamWithoutUsageIsChargedAnEstimateAndCounted() {
        call(client, CHAT, WHOLE);
        long missing = gateway.count("sluice.usage.missing", "model", "small");
        answer(events -> events.filter(event -> !event.contains("prompt_tokens")));

        call(
                client.with("X-Output: 300"),
                CHAT,
                json("{'model':'small','stream':true,'prompt':'%s'}", "four".repeat(90)));

        assertThat(used()).containsExactly(100L, 305L);
        assertThat(gateway.count("sluice.usage.missing", "model", "small")).isEqualTo(missing + 1);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {"400|{}", "529|{}", "200|{'error':{'message':'Overloaded'}}"})
    void anUpstreamsErrorCostsNoTokens(int status, String body) {
        upstream.answer((request, response) -> response.status(status).sendString(Mono.just(json(body))));

        assertThat(call(client, CHAT, json("{'prompt':'some text'}")).status()).isEqualTo(status);

        assertThat(used()).containsExactly(0L, 0L);
    }

    @ParameterizedTest
    @CsvSource({"/hurried, 504, 90", "/down, 500, 0", "/nowhere, 200, 0"})
    void aCallWithoutAnAnswerPaysItsInputIfItMayHaveRun(String path, int status, long input) {
        answer(events -> Flux.never());

        assertThat(call(client, path, json("{'prompt':'%s'}", "four".repeat(90)))
                        .status())
                .isEqualTo(status);
        assertThat(used()).containsExactly(input, 0L);
    }

    @Test
    void theUpstreamsOwnStatusSaysWhetherItAnswered() {
        assertThat(call(client, "/restated" + CHAT, WHOLE).status()).isEqualTo(404);
        assertThat(used()).containsExactly(10L, 5L);
    }

    @Test
    void theReserveIsTheTextPlusTheCapAndAHugeCapGetsIn() {
        String prompt = "{'prompt':'" + "four".repeat(100) + "'%s}";
        upstream.answer((request, response) -> response.status(500).send());

        assertThat(Stream.of(",'max_tokens':50", "", ",'max_tokens':1000000000"))
                .map(cap -> 10_000 - call(client, CHAT, json(prompt, json(cap))).remaining("tokens"))
                .containsExactly(150L, 1100L, 10_000L);
    }

    @Test
    void aClientThatHangsUpPaysForItsInputAndTheOutputSoFar() throws IOException {
        answer(events -> events.take(21).concatWith(Mono.never()));

        try (Socket socket = open(CHAT, "X-Output: 500", json("{'stream':true,'prompt':'%s'}", "four".repeat(90)))) {
            readLinesWith(ModelServer.WORD, 20, socket);
        }

        await().untilAsserted(() -> assertThat(used()).containsExactly(90L, 20L));
    }

    @Test
    void aClientThatHangsUpBeforeAnyAnswerPaysForItsInput() throws IOException {
        answer(events -> Flux.never());

        Socket socket = open(CHAT, "X-Output: 500", json("{'prompt':'%s'}", "four".repeat(90)));
        await().until(() -> models.bodies().size() == 1);
        socket.close();

        await().untilAsserted(() -> assertThat(used()).containsExactly(90L, 0L));
    }

    @Test
    void aClientThatLeavesWhenTheAnswerHasFinishedPaysTheUsageThatFollows() throws IOException {
        answer(events ->
                events.delayUntil(event -> Mono.delay(Duration.ofMillis(event.contains("prompt_tokens") ? 300 : 0))));

        try (Socket socket = open(CHAT, "X-Input: 7000", STREAM)) {
            readLinesWith("finish_reason", 1, socket);
        }

        await().untilAsserted(() -> assertThat(used()).containsExactly(7000L, 5L));
    }

    @Test
    void aClientThatLeavesWhileTheStoreIsAskedPaysNothing() throws Exception {
        long before = redis.scriptCalls();
        redis.commands().clientPause(150);

        try (Socket socket = open(CHAT, "X-Output: 0", WHOLE)) {
            Thread.sleep(50);
            assertThat(socket.getInputStream().available()).isZero();
        }

        await().until(() -> redis.scriptCalls() > before);
        await().untilAsserted(() -> assertThat(used()).containsExactly(0L, 0L));
    }

    @Test
    void aCallThatIsRepeatedUnderAnIdempotencyKeyIsPaidOnceEvenIfItsClientLeft() throws IOException {
        Sinks.Empty<String> release = Sinks.empty();
        answer(events -> events.delaySubscription(release.asMono()));
        String key = "Idempotency-Key: " + UUID.randomUUID();

        Socket socket = open("/once" + CHAT, key + "\nX-Output: 500", WHOLE);
        await().until(() -> models.bodies().size() == 1);
        socket.close();
        await().during(Duration.ofMillis(200)).until(() -> models.bodies().size() == 1);
        release.tryEmitEmpty();

        await().until(() ->
                call(client.with(key), "/once" + CHAT, WHOLE).body().contains(ModelServer.WORD.repeat(500)));
        await().untilAsserted(() -> assertThat(used()).containsExactly(10L, 500L));
    }

    @Test
    void aRetryHasTheSameBodyAndIsPaidOnce() {
        AtomicInteger calls = new AtomicInteger();
        upstream.answer((request, response) -> calls.getAndIncrement() == 0
                ? request.receive().then(response.status(503).send())
                : models.apply(request, response));

        assertThat(ModelServer.wordsIn(call(client, "/again" + CHAT, STREAM).body()))
                .isEqualTo(5);

        assertThat(used()).containsExactly(10L, 5L);
    }

    @ParameterizedTest
    @EnumSource(value = ModelApi.class, names = "EMBEDDINGS", mode = EnumSource.Mode.EXCLUDE)
    void aStreamEndsWhereItsBudgetDoes(ModelApi api) {
        String stream = call(client.with("X-Output: 12000"), api.path(), json("{'stream':true}"))
                .body();

        assertThat(ModelServer.wordsIn(stream)).isBetween(9_900L, 10_010L);
        assertThat(stream.substring(stream.length() - 500)).contains("\"error\":", "allows 10000 tokens per 365 days");
        assertThat(call(client, CHAT, WHOLE).status()).isEqualTo(429);
    }

    @Test
    void aShorterLimitLetsAStreamFinishAndGoesIntoDebt() {
        Client caller = client.with("X-Short: 1", "X-Output: 3000");

        assertThat(ModelServer.wordsIn(call(caller, CHAT, STREAM).body())).isEqualTo(3000);

        Reply refusal = call(caller, CHAT, STREAM);
        assertThat(refusal.json().at("/error/code").asString()).isEqualTo("rate_limit_exceeded");
        assertThat(refusal.json().get("violated-policies").toString()).isEqualTo("[\"short\"]");
    }

    @Test
    void aBudgetCanBeSpentToItsEnd() {
        call(client.with("X-Input: 9900"), CHAT, WHOLE);

        assertThat(call(client, CHAT, STREAM).body()).endsWith("data: [DONE]\n\n");
        assertThat(used()).containsExactly(9910L, 10L);
    }

    @ParameterizedTest
    @CsvSource({"big-1, 12500", "small, 750", "unknown, 12500"})
    void moneyIsThePriceOfTheTokensAndAModelWithoutOneIsNotFree(String model, long millionths) {
        call(client.with("X-Input: 1000", "X-Output: 1000"), CHAT, json("{'model':'%s'}", model));

        assertThat(spent(probe(), "money", 1_000_000)).isEqualTo(millionths);
    }

    @Test
    void aSpentBudgetIsRefusedInWordsThatAnSdkUnderstands() {
        call(client.with("X-Output: 1000"), CHAT + "?cents=JA", json("{'model':'big-1'}"));

        Reply refusal = call(client, CHAT + "?cents=yes", WHOLE);

        assertThat(refusal.header("x-should-retry")).isEqualTo(refusal.number("Retry-After") > 60 ? "false" : null);
        assertThat(refusal.json().get("message").asString())
                .startsWith("The limit \"cents\" allows 0.01 USD per month.")
                .isEqualTo(refusal.json().at("/error/message").asString());
        assertThat(refusal.json().at("/error/type").asString()).isEqualTo("insufficient_quota");
        assertThat(call(client, CHAT + "?cents=no", WHOLE).status()).isEqualTo(200);
    }

    @Test
    void eachModelHasItsCounterAndTheHeadersThatOpenAiSends() {
        Reply big = call(client, CHAT, json("{'model':'big-1'}"));
        Reply small = call(client, CHAT, WHOLE);

        assertThat(List.of(big.remaining("calls"), small.remaining("calls"))).containsExactly(99L, 99L);
        assertThat(small.header("RateLimit")).doesNotContain("big");
        assertThat(Stream.of("limit-requests", "remaining-requests", "limit-tokens", "remaining-tokens"))
                .map(name -> big.number("x-ratelimit-" + name))
                .containsExactly(50L, 49L, 10_000L, 9000L);
        assertThat(big.header("x-ratelimit-reset-requests")).isEqualTo("175h12m0s");
        assertThat(big.number("RateLimit-Limit"))
                .as("not the slots, of which one is left")
                .isEqualTo(10_000);
    }

    @Test
    void aBodyWithoutAModelIsNotRefusedAndDoesNotEscapeTheBudget() {
        upstream.answer((request, response) -> request.receive()
                .then(response.sendString(Mono.just("A transcript")).then()));

        assertThat(client.status("POST /v1/responses/r/cancel")).isEqualTo(200);
        assertThat(used()).containsExactly(0L, 0L);
        assertThat(client.post("/v1/audio/transcriptions", "audio/wav", "RIFF" + "x".repeat(200_000))
                        .status())
                .isEqualTo(200);
        assertThat(used()).containsExactly(1L, 1000L);
    }

    @Test
    void aNumberInTheResponseIsTheCost() {
        upstream.answer(
                (request, response) -> response.sendString(Mono.just(json("{'data':{},'extensions':{'cost':7}}"))));

        assertThat(Stream.generate(() -> call(client, "/graphql", "{}").remaining("points"))
                        .limit(2))
                .containsExactly(900L, 893L);
    }

    @Test
    void whenSelectsOneOperationAndLeavesOtherRequestsAlone() {
        assertThat(Stream.of(
                        "{'operationName':'login'}",
                        "{'operationName':'Search'}",
                        "{}",
                        "{'operationName':'SignIn'}",
                        "{'operationName':'Login'",
                        "[{'operationName':'Login'}]"))
                .map(body -> {
                    upstream.answer((request, response) -> response.sendString(Mono.just("{}")));
                    return call(client, "/graphql", json(body)).status();
                })
                .containsExactly(200, 200, 200, 429, 429, 429);
        assertThat(client.with("Content-Type: application/json").status("GET /graphql"))
                .isEqualTo(200);
        assertThat(client.status("GET /graphql?operationName=Login")).isEqualTo(429);
    }

    private void answer(UnaryOperator<Flux<String>> pace) {
        models = new ModelServer(pace);
        upstream.answer(models);
    }

    /** The input and output that this test's address has been charged. */
    private List<Long> used() {
        Reply probe = probe();
        return List.of(spent(probe, "input", 1_000_000), spent(probe, "output", 1_000_000));
    }

    /** A call that shows the counters, and costs nothing in the end. */
    private Reply probe() {
        return client.send("POST /probe");
    }

    /** Leaves out the one that the probe has reserved. */
    private static long spent(Reply probe, String limit, long capacity) {
        return capacity - probe.remaining(limit) - 1;
    }

    private Socket open(String path, String headers, String body) throws IOException {
        return client.open(
                "POST %s HTTP/1.1\nHost: x\nX-Forwarded-For: %s\n%s\nContent-Type: application/json\nContent-Length: %d\n\n%s"
                        .formatted(path, address, headers, body.length(), body));
    }

    private static void readLinesWith(String text, int count, Socket socket) throws IOException {
        BufferedReader lines = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
        assertThat(lines.lines()
                        .filter(line -> line.contains(text))
                        .limit(count)
                        .count())
                .isEqualTo(count);
    }

    private static Reply call(Client client, String path, String body) {
        return client.post(path, "application/json", body);
    }
}
