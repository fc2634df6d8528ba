package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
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
                : response.header("X-Tokens", "100").send());
        String[] arguments = {
            "--upstream",
            upstream.url(),
            "--policies",
            ".",
            "--redis",
            redis.url(),
            "--spring.lifecycle.timeout-per-shutdown-phase=4s"
        };

        try (Jar leaving = Jar.run(directory, arguments);
                Jar staying = Jar.run(directory, arguments)) {
            Client other = staying.client();
            try (Socket stream = leaving.client().open("GET /stream HTTP/1.1\nHost: x\n\n")) {
                assertThat(Client.statusLine(stream)).endsWith("200");
                List<CompletableFuture<Reply>> queued = Stream.generate(
                                () -> leaving.client().sendAsync("GET /queue"))
                        .limit(4)
                        .toList();
                await().until(() -> other.send("GET /peek").remaining("tokens") <= 1000 - 100 - 3);

                leaving.signal("TERM");

                assertThat(queued).allMatch(reply -> reply.join().status() == 200);
                leaving.exitCode();
            }
            Reply after = other.send("GET /peek");
            assertThat(after.status()).as("the stream's slot is free").isEqualTo(200);
            assertThat(after.remaining("tokens")).isEqualTo(1000 - 4 * 100 - 1);
            assertThat(leaving.output()).doesNotContain("ERROR");
        }
    }
}
