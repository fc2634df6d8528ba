package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;

/** What waiting achieves and costs. {@code bin/drills} runs it. */
class WaitingDrill {
    private static final int WAITING = 5000;

    @TempDir
    Path directory;

    @Test
    @Timeout(value = 10, unit = TimeUnit.MINUTES)
    void aVendorsQuotaIsUsedAndNeverExceeded() throws IOException {
        try (VendorTrial trial = new VendorTrial(directory, Duration.ofMinutes(1), Duration.ZERO)) {
            double share = trial.run();
            System.out.printf(Locale.ROOT, "DRILL %.1f%% of the vendor's quota was used%n", 100 * share);
            assertThat(share).isGreaterThan(0.85);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "by: global, limit: 1000/m, cost: tokens, algorithm: sliding-window",
                "by: global, in-flight: 1",
                "by: 'header:X-Queue', limit: 1/10m"
            })
    void fiveThousandRequestsWaitIn256Megabytes(String fields) throws Exception {
        Files.writeString(
                Files.createDirectory(directory.resolve("policies")).resolve("platform.yaml"),
                "endpoints: {vendor: {match: /v1/**, wait: 15m, " + fields + "}}");
        String body =
                "{\"model\":\"m\",\"max_tokens\":100,\"messages\":[{\"role\":\"user\",\"content\":\"hi\"}],\"user\":\""
                        + "x".repeat(2000) + "\"}";
        List<Socket> sockets = new ArrayList<>();
        try (RedisServer redis = RedisServer.started();
                Upstream upstream = new Upstream();
                Jar gateway = Jar.run(
                        directory,
                        Map.of("JAVA_TOOL_OPTIONS", "-Xmx256m"),
                        "--upstream=" + upstream.url(),
                        "--policies=policies",
                        "--redis=" + redis.url())) {
            boolean isOneQueue = fields.contains("global");
            upstream.answer((request, response) -> isOneQueue ? Mono.never() : response.send());
            Client client = gateway.client();
            for (int i = 0; i < WAITING + (isOneQueue ? 1 : 0); i++) {
                int sent = i;
                if (sent % 500 == 0) {
                    // More than the cap on requests at one instant would be refused before any of them waits.
                    await().until(() -> gateway.metric("sluice.waiting") >= sent - 1);
                }
                if (!isOneQueue) {
                    client.with("X-Queue: " + i).send("GET /v1/models");
                }
                sockets.add(client.open("POST /v1/chat/completions HTTP/1.1\nHost: a\nX-Queue: " + i
                        + "\nContent-Type: application/json\nContent-Length: " + body.length() + "\n\n" + body));
            }
            await().until(() -> gateway.metric("sluice.waiting") >= WAITING);
            long before = redis.scriptCalls();
            Thread.sleep(20_000);
            long calls = (redis.scriptCalls() - before) / 20;
            System.out.printf("DRILL %s: %d calls a second, %d MB live%n", fields, calls, gateway.liveHeapMegabytes());
            assertThat(calls).isLessThanOrEqualTo(100);
            for (Socket socket : sockets) {
                socket.close();
            }
            await().until(() -> gateway.metric("sluice.waiting") == 0);
            assertThat(gateway.fallbackDecisions()).isZero();
        }
    }
}
