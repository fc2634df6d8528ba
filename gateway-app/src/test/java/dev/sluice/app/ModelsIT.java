package dev.sluice.app;

import static dev.sluice.testing.ModelApi.json;
import static dev.sluice.testing.MountedVolume.tenant;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.ModelApi;
import dev.sluice.testing.ModelServer;
import dev.sluice.testing.OrderCases;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Mono;

/** Two gateways on one Redis, in front of a model API. Each test has a tenant of its own. */
class ModelsIT implements OrderCases {

    private static final String TOKEN = "an-admin-token";
    private static final String CHAT = ModelApi.CHAT.path();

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

    @BeforeAll
    static void start() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), """
                prices:
                  currency: EUR
                  models: {big-*: {input: 2.50, output: 10, search: 7, tiers: {flex: 0.5}, long-context: {above: 90_000_000, input: 5, output: 9}}}
                plans:
                  anonymous: reject
                  small: {tokens: {by: tenant, limit: 20_000/month, cost: tokens}}
                  paid:
                    budget: {by: tenant, limit: 50 EUR/month}
                    tokens: {by: tenant, limit: 100_000_000/month, cost: tokens}
                    big: {when: {model: big-*}, by: [tenant, model], limit: 5000/365d, cost: output-tokens}
                """);
        Files.writeString(
                directory.resolve("tenants.yaml"),
                tenant("crowd", "small", "crowd")
                        + Stream.of("billed", "large", "slow", "hasty", "replayed")
                                .map(name -> "---\n" + tenant(name, "paid", name))
                                .collect(joining()));
        Files.writeString(
                directory.resolve(".routes.yml"),
                "spring.cloud.gateway.server.webflux.routes: ["
                        + String.join(",\n", OrderCases.routes()).replace("${upstream}", upstream.url()) + "]");
        first = gateway();
        second = gateway();
    }

    @Override
    public Client client() {
        return first.client();
    }

    @Override
    public Upstream upstream() {
        return upstream;
    }

    @AfterAll
    static void nothingLeaked() throws IOException {
        first.assertCalm();
        second.assertCalm();
    }

    @BeforeEach
    void answerAsAModel() {
        upstream.answer(new ModelServer(events -> events));
    }

    @AfterEach
    void bothAreCalm() throws IOException {
        for (Jar gateway : List.of(first, second)) {
            assertThat(gateway.fallbackDecisions()).isZero();
            assertThat(gateway.output()).doesNotContain("LEAK", "\tat ", "ERROR");
        }
    }

    @Test
    void fiftyStreamsAtOnceGetAboutTheBudgetBetweenThem() {
        upstream.answer(new ModelServer(
                events -> events.buffer(20).delayElements(Duration.ofMillis(5)).map(some -> String.join("", some))));
        List<Client> gateways = List.of(first.client(), second.client());

        List<CompletableFuture<Reply>> streams = IntStream.range(0, 50)
                .mapToObj(i -> gateways.get(i % 2)
                        .with("X-API-Key: crowd", "X-Output: 3000")
                        .sendAsync("POST " + CHAT, BodyPublishers.ofString(json("{'stream':true}"))))
                .toList();

        long delivered = streams.stream()
                .mapToLong(stream -> ModelServer.wordsIn(stream.join().body()))
                .sum();
        System.out.printf("%d of 20000 tokens were delivered%n", delivered);
        assertThat(delivered).isBetween(12_000L, 22_000L);
        assertThat(streams)
                .map(CompletableFuture::join)
                .allMatch(reply -> reply.body().contains("insufficient_quota")
                        || reply.body().contains("have reserved what is left")
                        || reply.body().endsWith("[DONE]\n\n"));
    }

    @Test
    void moneyShowsAsMoneyAndTokensAsTokens() {
        call("billed", json("{'model':'big-1'}"), "X-Input: 400000", "X-Output: 1001");

        assertThat(sluice("usage --tenant billed").ok())
                .containsPattern("budget .*50.00 EUR per month .*1.01001 EUR +48.98999 EUR")
                .containsPattern("401,001 tokens");
        assertThat(sluice("usage --csv --period " + YearMonth.now(ZoneOffset.UTC))
                        .ok())
                .containsPattern("billed,paid,budget,,[-\\d]+,1.01001,50.00,EUR,,0.00\r\n")
                .containsPattern("billed,paid,tokens,,[-\\d]+,401001,100000000,tokens,,0\r\n");
        assertThat(sluice("explain POST /v1/chat/completions --tenant billed --value model=big-1")
                        .ok())
                .containsPattern("big .*1,001 tokens +3,999 tokens")
                .endsWith("Admitted\n");
        assertThat(sluice("explain POST /v1/models/big-1:generateContent --tenant billed")
                        .ok())
                .contains("3,999 tokens");
        assertThat(sluice("explain POST /v1/chat/completions --tenant billed").ok())
                .containsPattern("big .*add --value model=NAME");
        assertThat(Cli.run(Map.of(), "docs", "--policies", directory.toString()).ok())
                .contains(
                        "50.00 EUR",
                        "when the model is big-",
                        "2.50",
                        "1,000 searches",
                        "above 90,000,000 input tokens",
                        "0.5 times as much");
        assertThat(sluice("explain POST /v1/responses --tenant billed --value model=big-1 --value background=true")
                        .output())
                .contains("cannot be metered");
        assertThat(second.management().send("GET /actuator/prometheus").body())
                .containsPattern("sluice_tokens_total\\{model=\"big-\\*\",plan=\"paid\",type=\"input\"} 4\\d{5}");

        assertThat(sluice("override --tenant billed --limit budget --to 5/month --for 1h")
                        .output())
                .contains("50.00 EUR per month");
        assertThat(sluice("override --tenant billed --limit budget --to 0.75 --for 1h")
                        .ok())
                .contains("0.75 EUR per month");
        await().until(() -> call("billed", "{}").body().contains("allows 0.75 EUR per month"));
        assertThat(sluice("explain POST /v1/chat/completions --tenant billed --value model=other")
                        .ok())
                .contains("Refused by budget");
    }

    @Test
    void aPromptOf32MegabytesPassesAndOnlyAnUploadMayBeLarger() throws IOException {
        upstream.answer((request, response) -> response.sendString(request.receive()
                .reduce(0L, (size, part) -> size + part.readableBytes())
                .map(String::valueOf)));
        String prompt = json("{'messages':[{'content':'%s'}],'model':'small'}", "four".repeat(8 * 1024 * 1024 - 20));

        for (int i = 0; i < 2; i++) {
            assertThat(call("large", prompt).body()).isEqualTo("" + prompt.length());
        }
        assertThat(call("large", prompt + " ".repeat(100)).status()).isEqualTo(413);
        assertThat(call("large", "RIFF" + prompt + " ".repeat(100)).body()).isEqualTo("" + (prompt.length() + 104));
        second.assertCalm();
    }

    @Test
    void aClientThatStopsReadingStopsItsStream() throws IOException {
        AtomicLong sent = new AtomicLong();
        String event = ModelApi.CHAT.stream(List.of("four".repeat(1000)), TokenUsage.NONE, false)
                .get(1);
        upstream.answer((request, response) -> response.sse()
                .sendString(Mono.fromSupplier(() -> event).repeat().doOnNext(one -> sent.incrementAndGet())));

        try (Socket socket =
                second.client().open("POST " + CHAT + " HTTP/1.1\nHost: x\nX-API-Key: slow\nContent-Length: 2\n\n{}")) {
            assertThat(Client.statusLine(socket)).endsWith("200");
            AtomicLong before = new AtomicLong(-1);
            await().pollInterval(Duration.ofMillis(500)).until(() -> before.getAndSet(sent.get()) == sent.get());
            assertThat(sent.get() * event.length()).as("what the sockets hold").isLessThan(20_000_000);
        }
    }

    @Test
    void theUsageThatFollowsAnAnswerIsLoggedAlthoughItsClientHasLeft() throws IOException {
        upstream.answer(new ModelServer(events ->
                events.delayUntil(event -> Mono.delay(Duration.ofMillis(event.contains("prompt_tokens") ? 300 : 0)))));

        try (Socket socket = second.client()
                .open("POST " + CHAT + " HTTP/1.1\nHost: x\nX-API-Key: hasty\nX-Input: 7000\nContent-Length: 15\n\n"
                        + json("{'stream':true}"))) {
            assertThat(new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8))
                            .lines()
                            .anyMatch(line -> line.contains("finish_reason")))
                    .isTrue();
        }

        await().untilAsserted(() -> assertThat(second.output()).containsPattern("hasty.*\"input_tokens\":7000,"));
    }

    @Test
    void theAccessLogHasWhatReplayNeeds() throws IOException {
        List<String> lines = List.of();
        for (int status : List.of(200, 200, 429, 429)) {
            assertThat(call("replayed", json("{'model':'big-1','stream':true}"), "X-Output: 2500")
                            .status())
                    .isEqualTo(status);
            // A replay charges a call at its logged end, which can be after the client has its answer.
            int earlier = lines.size();
            lines = await().until(
                            () -> second.output()
                                    .lines()
                                    .filter(line -> line.contains("\"key\":\"replayed\""))
                                    .toList(),
                            found -> found.size() > earlier);
        }

        assertThat(lines.get(0))
                .contains(
                        json("'model':'big-1'"),
                        json("'input_tokens':10,'output_tokens':2500,'price':0.025025,'currency':'EUR'"));
        Path log = Files.write(directory.resolve("access.log"), lines);
        assertThat(Cli.run(Map.of(), "replay", "--json", "--policies", directory.toString(), log.toString())
                        .json()
                        .get("refused")
                        .asInt())
                .isEqualTo(2);
    }

    private static Reply call(String key, String body, String... headers) {
        return second.client().with("X-API-Key: " + key).with(headers).post(CHAT, "application/json", body);
    }

    private static Jar gateway() throws IOException {
        return Jar.run(
                directory,
                Map.of("SLUICE_ADMIN_TOKEN", TOKEN),
                "--upstream",
                upstream.url(),
                "--policies",
                ".",
                "--redis",
                redis.url(),
                Jar.FIND_LEAKS,
                "--spring.config.import=file:.routes.yml",
                "--sluice.access-log.enabled=true",
                "--sluice.buffer-budget=65MB",
                "--sluice.store-timeout=5s");
    }

    private static Cli sluice(String command) {
        return Cli.run(
                Map.of("SLUICE_ADMIN_URL", first.management().url(), "SLUICE_ADMIN_TOKEN", TOKEN), command.split(" "));
    }
}
