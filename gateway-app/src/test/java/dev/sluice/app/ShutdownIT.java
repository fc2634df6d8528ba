package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RawUpstream;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import dev.sluice.testing.WebSocketCases;
import dev.sluice.testing.Wire;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class ShutdownIT {

    @AutoClose
    final RedisServer redis = RedisServer.started();

    @AutoClose
    final Upstream upstream = new Upstream();

    @Test
    void queuedRequestsFinishAndEverythingOwedIsWritten(@TempDir Path directory) throws Exception {
        Files.writeString(directory.resolve("platform.yaml"), """
                endpoints:
                  queue: {match: /queue, limit: 2/s, algorithm: leaky-bucket, queue: 4}
                  tokens: {match: [/queue, /peek], limit: 1000/365d, cost: "response-header:X-Tokens"}
                  slot: {match: [/stream, /peek], in-flight: 1}
                """);
        upstream.answer((request, response) -> request.uri().equals("/stream")
                ? response.sse().sendString(Flux.concat(Mono.just("data: a\n\n"), Mono.never()))
                : request.uri().equals("/silent")
                        ? Mono.never()
                        : response.header("X-Tokens", "100").send());
        String[] arguments = {
            "--upstream",
            upstream.url(),
            "--policies",
            ".",
            "--redis",
            redis.url(),
            "--spring.lifecycle.timeout-per-shutdown-phase=4s",
            "--sluice.access-log.enabled=true"
        };

        try (Jar leaving = Jar.run(directory, arguments);
                Jar staying = Jar.run(directory, arguments)) {
            Client other = staying.client();
            try (Http2Client http2 = new Http2Client(leaving.client());
                    Socket stream = leaving.client().open("GET /stream HTTP/1.1\nHost: x\n\n")) {
                assertThat(Client.statusLine(stream)).endsWith("200");
                Http2Client.Call unanswered = http2.open("GET /silent", false);
                http2.flush();
                List<CompletableFuture<Reply>> queued = Stream.generate(
                                () -> leaving.client().sendAsync("GET /queue"))
                        .limit(4)
                        .toList();
                await().until(() -> other.send("GET /peek").remaining("tokens") <= 1000 - 100 - 3);

                leaving.signal("TERM");

                assertThat(queued).allMatch(reply -> reply.join().status() == 200);
                leaving.exitCode();
                assertThat(unanswered.header(":status")).isEqualTo("502");
            }

            Reply after = other.send("GET /peek");
            assertThat(after.status()).as("the stream's slot is free").isEqualTo(200);
            assertThat(after.remaining("tokens")).isEqualTo(1000 - 4 * 100 - 1);
            assertThat(leaving.output())
                    .doesNotContain("ERROR")
                    .containsPattern("/silent.*502,\"cut\":\"shutdown\"")
                    .containsPattern("/stream.*\"cut\":\"shutdown\"");
        }
    }

    @Test
    void replicasBehindNginxRestartInTurnAndNoRequestFailsOrRunsTwice(@TempDir Path directory) throws Exception {
        upstream.answer((request, response) ->
                request.receive().then(Mono.delay(Duration.ofMillis(200))).then(response.send()));
        Files.writeString(directory.resolve("platform.yaml"), "ip: {calls: 1000/s, slots: {in-flight: 100}}");
        int[] ports = {Loopback.freePort(), Loopback.freePort()};
        Jar[] replicas = {replica(directory, ports[0]), replica(directory, ports[1])};
        AtomicBoolean isOver = new AtomicBoolean();
        try (OtherProxy nginx = OtherProxy.balancer(directory, ports)) {
            Stream.of(replicas).forEach(Jar::client);
            CompletableFuture<List<Integer>> statuses = Flux.range(0, Integer.MAX_VALUE)
                    .takeWhile(i -> !isOver.get())
                    .flatMap(
                            i -> Mono.fromFuture(
                                    nginx.client().sendAsync("POST /" + i, BodyPublishers.ofString("body"))),
                            16)
                    .map(Reply::status)
                    .collectList()
                    .toFuture();

            for (int i = 0; i < replicas.length; i++) {
                Jar leaving = replicas[i];
                await().until(() ->
                        Stream.of(replicas).allMatch(replica -> replica.metric("sluice.edge.requests") > 3));
                leaving.signal("TERM");
                leaving.exitCode();
                assertThat(leaving.output()).doesNotContain("ERROR", "Cutting off");
                replicas[i] = replica(directory, ports[i]);
                replicas[i].client();
            }
            isOver.set(true);

            assertThat(statuses.join()).containsOnly(200).hasSameSizeAs(upstream.seen());
            assertThat(upstream.seen()).extracting(Upstream.Seen::uri).doesNotHaveDuplicates();
        } finally {
            isOver.set(true);
            Stream.of(replicas).forEach(Jar::close);
        }
    }

    @Test
    void streamsFinishWebSocketsAreClosedAndWorkWithoutAClientIsAwaited(@TempDir Path directory) throws Exception {
        Semaphore turn = new Semaphore(0);
        Semaphore arrived = new Semaphore(0);
        try (RawUpstream raw = new RawUpstream()) {
            raw.run(wire -> {
                String request = wire.message();
                arrived.release();
                if (request.contains("websocket")) {
                    wire.send("HTTP/1.1 101 OK\nConnection: Upgrade\nUpgrade: websocket\n\n")
                            .rest();
                } else {
                    turn.acquire();
                    Thread.sleep(request.startsWith("POST") ? 1000 : 0);
                    wire.send(RawUpstream.ok("first"));
                }
            });
            Files.writeString(directory.resolve("application.yml"), """
                spring.lifecycle.timeout-per-shutdown-phase: 10s
                spring.cloud.gateway.server.webflux.routes:
                  - {id: api, uri: "%s", predicates: [Path=/**], filters: [Idempotency]}
                """.formatted(raw.url()));
            try (Jar leaving = Jar.run(directory, "--redis", redis.url());
                    Jar staying = Jar.run(directory, "--redis", redis.url());
                    Http2Client http2 = new Http2Client(leaving.client());
                    Wire socket = leaving.client().connect()) {
                Client other = staying.client().with("Idempotency-Key: k", "Authorization: a");
                Http2Client.Call stream = http2.open("GET /", false);
                http2.flush();
                socket.send(WebSocketCases.HANDSHAKE).head();
                try (Wire impatient = leaving.client().connect()) {
                    impatient.send(
                            "POST / HTTP/1.1\nHost: x\nIdempotency-Key: k\nAuthorization: a\nContent-Length: 0\n\n");
                    assertThat(arrived.tryAcquire(3, 30, TimeUnit.SECONDS)).isTrue();
                }

                leaving.signal("TERM");

                await().until(http2::isToldToGoAway);
                assertThat(socket.rest()).isEmpty();
                turn.release(2);
                assertThat(stream.body()).isEqualTo("first");
                leaving.exitCode();
                assertThat(other.send("POST /").body()).isEqualTo("first");
                assertThat(leaving.output()).doesNotContain("Cutting off");
            }
        }
    }

    private Jar replica(Path directory, int port) throws IOException {
        return Jar.run(
                directory, "--upstream", upstream.url(), "--policies", ".", "--redis", redis.url(), "--port=" + port);
    }
}
