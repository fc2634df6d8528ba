package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Wire;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

@Tag("slow")
class BuffersOverHttpTest {

    private static final String FORM = "application/x-www-form-urlencoded";
    private static final String LARGE = "username=a&x=" + "x".repeat(60_000);

    @AutoClose
    final TestGateway gateway = new TestGateway()
            .behindProxy()
            .set("sluice.buffer-budget=1MB", "sluice.idempotency.max-request-size=64KB", "sluice.body.timeout=1m")
            .policy("platform.yaml", "plans: {anonymous: unlimited, pro: unlimited}")
            .tenant("acme", "pro", "acme-key")
            .tenant("globex", "pro", "globex-key")
            .route("login", "{name: KeyRateLimit, args: {limit: 1000/d, by: 'body:username'}}")
            .route("pay", "KeyRateLimit, Idempotency")
            .start();

    private final BufferBudget budget = gateway.bean(ExchangeBuffers.class).budget();

    @Test
    void unfinishedBodiesFillOnlyTheirOwnAddressesShare() throws IOException {
        List<Wire> stalled = new ArrayList<>();
        for (int i = 1; i <= 4; i++) {
            stalled.add(gateway.client()
                    .connect()
                    .send("POST /login HTTP/1.1\nHost: x\nX-Forwarded-For: 203.0.113.1\nContent-Type: " + FORM
                            + "\nContent-Length: 65000\n\n" + LARGE));
        }
        await().until(() -> budget.used() == 4 * (2L * LARGE.length() - BufferBudget.ALLOWANCE));

        Reply refused = gateway.client().from("203.0.113.1").post("/login", FORM, LARGE);
        assertThat(refused.status()).isEqualTo(429);
        assertThat(refused.header("Retry-After")).isEqualTo("1");
        assertThat(gateway.count("sluice.decisions", "outcome", "rejected")).isOne();
        assertThat(gateway.client()
                        .from("203.0.113.1")
                        .post("/login", FORM, "username=a")
                        .status())
                .isEqualTo(200);
        assertThat(gateway.client()
                        .from("203.0.113.2")
                        .post("/login", FORM, LARGE)
                        .status())
                .isEqualTo(200);

        for (Wire wire : stalled) {
            wire.close();
        }
        await().until(() -> budget.used() == 0);
    }

    @Test
    void keyedRequestsToASlowUpstreamFillOnlyTheirOwnTenantsShare() {
        Sinks.Empty<String> slow = Sinks.empty();
        gateway.upstream()
                .answer((request, response) -> request.receive()
                        .then(request.uri().equals("/pay/slow") ? slow.asMono().then() : Mono.empty())
                        .then(response.sendString(Mono.just(LARGE)).then()));
        List<CompletableFuture<Reply>> running =
                IntStream.range(0, 4).mapToObj(i -> pay("/pay/slow", "acme", i)).toList();
        await().until(() -> gateway.upstream().seen().size() == 4);

        assertThat(pay("/pay", "acme", 4).join().status()).isEqualTo(429);
        assertThat(pay("/pay", "globex", 4).join().status()).isEqualTo(200);

        slow.tryEmitEmpty();
        assertThat(running)
                .as("a response that finds no room is still delivered")
                .allMatch(reply -> reply.join().body().equals(LARGE));
        await().until(() -> budget.used() == 0);
        assertThat(pay("/pay", "acme", 4).join().status())
                .as("the refusal claimed nothing")
                .isEqualTo(200);
    }

    private CompletableFuture<Reply> pay(String path, String tenant, int number) {
        return gateway.client()
                .from("203.0.113." + number)
                .with("X-API-Key: " + tenant + "-key", "Idempotency-Key: " + number)
                .sendAsync("POST " + path, BodyPublishers.ofString(LARGE));
    }
}
