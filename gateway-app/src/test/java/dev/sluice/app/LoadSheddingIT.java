package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.net.URI;
import java.net.http.WebSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** {@code sluice run --shed}, before an upstream with one worker. */
class LoadSheddingIT {

    private static final String TOKEN = "an-admin-token";

    @TempDir
    Path directory;

    @AutoClose
    final Upstream upstream = new Upstream();

    @AutoClose("shutdownNow")
    final ExecutorService worker = Executors.newSingleThreadExecutor();

    @AutoClose
    Jar gateway;

    @Test
    void webSocketsAreHarmlessAndAFloodIsShedWhereOperatorsSeeIt() throws IOException {
        Files.writeString(
                directory.resolve("platform.yaml"),
                "plans: {anonymous: unlimited, free: {monthly: {by: tenant, limit: 1_000_000/month}}}");
        Files.writeString(directory.resolve("flooder.yaml"), MountedVolume.tenant("flooder", "free", "flood"));
        upstream.answer((request, response) -> request.uri().equals("/socket")
                ? response.sendWebsocket((in, out) -> out.neverComplete())
                : response.sendString(
                        Mono.fromFuture(CompletableFuture.supplyAsync(LoadSheddingIT::work, worker), true)));
        gateway = Jar.run(
                directory,
                Map.of("SLUICE_ADMIN_TOKEN", TOKEN),
                "--upstream",
                upstream.url(),
                "--shed",
                "--policies",
                ".",
                "--sluice.access-log.enabled=true",
                "--sluice.access-log.file=access.log");
        List<WebSocket> sockets =
                Stream.generate(this::openWebSocket).limit(100).toList();
        assertThat(gateway.client().statuses(40, "GET /")).containsOnly(200);
        assertThat(sluice("status").ok()).containsPattern(upstream.url() + " .* healthy +\\d+ +0 +0");
        sockets.forEach(WebSocket::abort);

        Client flooder = gateway.client().with("X-API-Key: flood");
        AtomicBoolean isOver = new AtomicBoolean();
        CompletableFuture<List<Integer>> flood = Flux.interval(Duration.ofMillis(5))
                .onBackpressureDrop()
                .takeUntil(tick -> isOver.get())
                .flatMap(tick -> Mono.fromFuture(flooder.sendAsync("GET /")).map(Client.Reply::status), 1000)
                .collectList()
                .toFuture();
        await().untilAsserted(() ->
                assertThat(sluice("top").ok()).contains("were shed").containsPattern("flooder, key \\w+ +\\(shed\\)"));
        assertThat(sluice("status"))
                .returns(1, Cli::exitCode)
                .extracting(Cli::output)
                .asString()
                .contains(upstream.url() + " is overloaded");
        try (Browser browser = new Browser()) {
            browser.driver().get(gateway.management().url() + "/actuator/sluice/console#token=" + TOKEN);
            browser.awaitText("#figures", "Shed/s");
            browser.awaitText("#replicas", "overloaded, limit");
        }
        isOver.set(true);

        long served = flood.join().stream().filter(status -> status == 200).count();
        assertThat(flood.join()).containsOnly(200, 503);
        assertThat(sluice("usage --csv").ok()).contains("," + served + ",1000000");
        await().until(() -> Files.readAllLines(directory.resolve("access.log")).size()
                == 140 + flood.join().size());
        Files.writeString(
                directory.resolve("platform.yaml"),
                "plans: {anonymous: unlimited, free: {monthly: {by: tenant, limit: " + (served + 300) + "/month}}}");
        assertThat(Cli.run(
                                Map.of(),
                                "replay",
                                "--json",
                                "--policies",
                                directory.toString(),
                                directory.resolve("access.log").toString())
                        .ok())
                .doesNotContainPattern("\"refused\" ?: ?[1-9]")
                .contains("\"refused\"");
    }

    private WebSocket openWebSocket() {
        return Client.HTTP
                .newWebSocketBuilder()
                .buildAsync(
                        URI.create(gateway.client().url().replace("http", "ws") + "/socket"),
                        new WebSocket.Listener() {})
                .join();
    }

    private static String work() {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(25));
        return "ok";
    }

    private Cli sluice(String command) {
        return Cli.run(
                Map.of(
                        "SLUICE_ADMIN_TOKEN",
                        TOKEN,
                        "SLUICE_ADMIN_URL",
                        gateway.management().url()),
                command.split(" "));
    }
}
