package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.shedding.UpstreamStatus;
import dev.sluice.internal.shedding.Upstreams;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Most routes here have a {@code max} of one, which makes the queue behave as under an overload. */
@Tag("slow")
class LoadSheddingOverHttpTest {

    private static final String LIMITS = "IpRateLimit, KeyRateLimit, EndpointRateLimit, ";

    @TempDir
    static Path directory;

    @AutoClose
    static final RedisServer redis = RedisServer.started();

    @AutoClose
    static final Upstream brief = new Upstream();

    @AutoClose
    static final Upstream shadow = new Upstream();

    @AutoClose
    static final Upstream other = new Upstream();

    @AutoClose
    static TestGateway gateway;

    private final Sinks.Empty<Void> release = Sinks.empty();
    private CompletableFuture<Reply> held;

    @BeforeAll
    static void start() {
        gateway = new TestGateway()
                .behindProxy()
                .set(
                        "spring.data.redis.url=" + redis.url(),
                        "sluice.access-log.enabled=true",
                        "sluice.access-log.file=" + directory.resolve("log"))
                .policy("platform.yaml", """
                        priorities: [pro]
                        ip: {edge: 1000/d}
                        plans:
                          anonymous: unlimited
                          free: unlimited
                          pro:
                            monthly: {by: tenant, limit: 100/month}
                            log: {limit: 100/d, algorithm: sliding-log}
                            time: {limit: 1_000_000/d, cost: duration-ms, reserve: 500}
                            points: {limit: 1000/d, cost: "response-json:points", reserve: 10}
                            slots: {in-flight: 5}
                        """)
                .tenant("acme", "pro", "acme-key")
                .tenant("charged", "pro", "charged-key")
                .tenant("leaver", "pro", "leaver-key")
                .tenant("small", "free", "small-key")
                .route("patient", LIMITS + "{name: LoadShedding, args: {max: 1, longest-wait: 1m}}")
                .route("alone", "LoadShedding, {name: LoadShedding, args: {max: 1, longest-wait: 1m}}")
                .routes(route(
                        "brief",
                        brief,
                        LIMITS + "{name: LoadShedding, args: {max: 1, longest-wait: 50ms}}, Idempotency"))
                .routes(route(
                        "retried",
                        brief,
                        "Retry=2, {name: LoadShedding, args: {max: 1, longest-wait: 50ms, order: 10}}"))
                .routes(route("shadow", shadow, LIMITS + "{name: LoadShedding, args: {max: 1, mode: shadow}}"))
                .routes(route("other", other, "LoadShedding").replace("]}", "], metadata: {response-timeout: 150}}"))
                .start();
    }

    @BeforeEach
    void holdWhatAsksForIt() {
        for (Upstream upstream : List.of(gateway.upstream(), brief, shadow)) {
            upstream.reset();
            upstream.answer((request, response) -> request.uri().endsWith("/stream")
                    ? response.sse()
                            .sendString(Flux.just("data: a\n\n")
                                    .concatWith(release.asMono().thenReturn("data: b\n\n")))
                    : response.sendString((request.uri().endsWith("/hold") ? release.asMono() : Mono.<Void>empty())
                            .thenReturn("ok")));
        }
    }

    @AfterEach
    void everyPlaceIsFreeAgain() {
        release.tryEmitEmpty();
        await().until(() -> gateway.bean(Upstreams.class).status().stream()
                .allMatch(status -> status.inFlight() + status.waiting() == 0));
    }

    @Test
    void aShedRequestGetsA503ThatSaysSoAndHasOneOutcome() {
        hold("brief", brief);

        List<Reply> replies = Stream.generate(() -> holder("small").send("GET /brief/a"))
                .limit(12)
                .toList();

        assertThat(replies).allSatisfy(reply -> {
            assertThat(reply.status()).isEqualTo(503);
            assertThat(reply.json().get("type").asString()).endsWith("#temporary-reduced-capacity");
            assertThat(reply.number("Retry-After")).isBetween(1L, 5L);
            assertThat(reply.header("RateLimit")).isNull();
        });
        assertThat(replies.stream().map(reply -> reply.header("Retry-After")).distinct())
                .hasSizeGreaterThan(1);
        assertThat(brief.seen()).hasSize(1);
        assertThat(gateway.count("sluice.decisions", "route", "brief", "plan", "free"))
                .isEqualTo(12);
        assertThat(gateway.count("sluice.decisions", "route", "brief", "plan", "free", "outcome", "shed"))
                .isEqualTo(12);
        await().until(() -> logged("\"tenant\":\"small\"", "\"outcome\":\"shed\",\"status\":503", "waited_ms") == 12);
    }

    @Test
    void allThatItWasChargedIsGivenBackAndItsIdempotencyKeyIsUnused() {
        Client client = holder("charged").from("203.0.113.1").with("Idempotency-Key: once");
        hold("brief", brief);

        assertThat(client.statuses(7, "POST /brief/a")).containsOnly(503);
        release.tryEmitEmpty();
        held.join();
        Reply next = client.send("POST /brief/a");

        assertThat(next.status()).isEqualTo(200);
        assertThat(Stream.of("edge", "monthly", "log", "time", "points", "slots")
                        .map(next::remaining))
                .containsExactly(999L, 99L, 99L, 999_500L, 990L, 4L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"patient", "alone"})
    void routesToOneUpstreamShareAQueueInTheOrderOfThePriorities(String route) {
        hold("patient", gateway.upstream());
        List<CompletableFuture<Reply>> replies = new ArrayList<>();
        for (String tenant : List.of("nobody", "small", "acme")) {
            replies.add(holder(tenant).sendAsync("GET /" + route + "/" + tenant));
            await().until(() -> waiting() == replies.size());
        }
        assertThat(gateway.client().status("GET /other/a")).isEqualTo(200);

        release.tryEmitEmpty();

        assertThat(replies).allMatch(reply -> reply.join().status() == 200);
        assertThat(gateway.upstream().seen())
                .map(seen -> seen.uri().replaceFirst(".*/", ""))
                .containsExactly("hold", "acme", "small", "nobody");
    }

    @Test
    void aClientThatLeavesTheQueueNeverReachesTheUpstreamAndPaysNothing() throws IOException {
        hold("patient", gateway.upstream());
        try (Socket leaver = gateway.client().open("GET /patient/left HTTP/1.1\nHost: x\nX-API-Key: leaver-key\n\n")) {
            await().until(() -> leaver.isConnected() && waiting() == 1);
        }
        await().until(() -> waiting() == 0 && logged("leaver", "\"outcome\":\"shed\",\"status\":499") == 1);
        release.tryEmitEmpty();
        held.join();

        Reply next = holder("leaver").send("GET /patient/next");

        assertThat(Stream.of("monthly", "time", "points", "slots").map(next::remaining))
                .containsExactly(99L, 999_500L, 990L, 4L);
        assertThat(gateway.upstream().seen()).map(Upstream.Seen::uri).containsExactly("/patient/hold", "/patient/next");
    }

    @Test
    void aStreamHoldsNoPlaceOnceItHasBegun() {
        List<CompletableFuture<Reply>> streams = Stream.generate(
                        () -> gateway.client().sendAsync("GET /patient/stream"))
                .limit(20)
                .toList();

        await().until(() -> gateway.upstream().seen().size() == 20);

        assertThat(streams).noneMatch(CompletableFuture::isDone);
        release.tryEmitEmpty();
        assertThat(streams).allMatch(stream -> stream.join().body().contains("data: b"));
    }

    @Test
    void inShadowItOnlyCounts() {
        hold("shadow", shadow);

        assertThat(holder("acme").statuses(3, "GET /shadow/a")).containsOnly(200);

        assertThat(gateway.count("sluice.shadow.sheds", "route", "shadow", "plan", "pro"))
                .isEqualTo(3);
        assertThat(gateway.count("sluice.decisions", "route", "shadow", "plan", "pro", "outcome", "admitted"))
                .isEqualTo(3);
    }

    @Test
    void retryDoesNotSendAShedRequestOn() {
        hold("brief", brief);

        assertThat(gateway.client().statuses(3, "GET /retried/a")).containsOnly(503);

        release.tryEmitEmpty();
        held.join();
        assertThat(gateway.client().status("GET /retried/b")).isEqualTo(200);
        assertThat(brief.seen()).map(Upstream.Seen::uri).containsExactly("/brief/hold", "/retried/b");
    }

    @Test
    void anUpstreamOnWhichEverythingTimesOutIsOverloaded() {
        other.answer((request, response) -> Mono.never());
        try {
            await().until(() -> Client.flood(20, 20, i -> gateway.client().sendAsync("GET /other/a"))
                            .containsKey(504)
                    && statusOf(other).overloaded());
        } finally {
            other.reset();
        }
        await().until(() -> gateway.client().status("GET /other/a") == 200);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            longest-wiat | 1s     | did you mean "longest-wait"?
            _genkey_0    | shadow | expected arguments by name
            max          | 0      | max: "0": expected at least 1
            longest-wait | 500    | expected a time from 10ms to 1m
            longest-wait | 2m     | expected a time from 10ms to 1m
            mode         | soft   | expected enforce or shadow
            """)
    void aWrongArgumentIsNamed(String name, String value, String message) {
        assertThatThrownBy(() -> gateway.bean(LoadSheddingGatewayFilterFactory.class)
                        .apply(arguments -> arguments.with(name, value)))
                .hasMessageContaining(message);
    }

    @Test
    void routesToOneUpstreamNeedTheSameArguments() throws IOException {
        try (TestGateway unsure =
                new TestGateway().route("a", "LoadShedding").route("b", "{name: LoadShedding, args: {max: 9}}")) {
            assertThatThrownBy(unsure::start).hasMessageContaining("give them all the same arguments");
        }
    }

    /** Takes the upstream's one place until it is released. */
    private void hold(String route, Upstream upstream) {
        held = gateway.client().sendAsync("GET /" + route + "/hold");
        await().until(() -> !upstream.seen().isEmpty());
    }

    private static String route(String id, Upstream upstream, String filters) {
        return "{id: %s, uri: '%s', predicates: ['Path=/%1$s/**'], filters: [%s]}"
                .formatted(id, upstream.url(), filters);
    }

    private static Client holder(String tenant) {
        return gateway.client().with("X-API-Key: " + tenant + "-key");
    }

    private static int waiting() {
        return statusOf(gateway.upstream()).waiting();
    }

    private static UpstreamStatus statusOf(Upstream upstream) {
        return gateway.bean(Upstreams.class).status().stream()
                .filter(status -> status.upstream().equals(upstream.url()))
                .findFirst()
                .orElseThrow();
    }

    private static long logged(String... parts) throws IOException {
        return Files.readAllLines(directory.resolve("log")).stream()
                .filter(line -> Stream.of(parts).allMatch(line::contains))
                .count();
    }
}
