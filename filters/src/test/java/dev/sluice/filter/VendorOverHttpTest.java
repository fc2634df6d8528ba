package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.waiting.WaitQueues;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Upstream;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** A host app in front of a vendor: waiting, pauses, hidden counters and the company's key. */
@Tag("slow")
class VendorOverHttpTest {
    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .policy("platform.yaml", """
plans: {anonymous: reject, pro: {own: 1000/d, secret: {limit: 999/d, hidden: true}}}
endpoints:
  shared: {match: /shared, by: global, limit: 2/d}
  shown: {match: /shown, by: global, limit: 5/d, hidden: false}
  paused: {match: /paused/**, by: global, limit: 1000/d, pause-on: 429}
  slots: {match: /slots, by: global, in-flight: 1, wait: 1m}
""")
            .tenant("acme", "pro", "acme-key")
            .tenant("globex", "pro", "globex-key")
            .route(
                    "vendor",
                    "KeyRateLimit, 'UpstreamKey=Authorization, Bearer ${vendor.key}', 'AddRequestHeader=OpenAI-Project, ours'")
            .route("paused", "EndpointRateLimit, SetStatus=503")
            .route("status", "RateLimitStatus")
            .policyRoute()
            .set(
                    "vendor.key=sk-company",
                    "sluice.keys.from=header:X-API-Key,header:X-Pass,query:key,authorization:Bearer")
            .start();

    private final Client acme = gateway.client().with("X-API-Key: acme-key");
    private final Upstream upstream = gateway.upstream();

    @BeforeEach
    void resetTheUpstream() {
        upstream.reset();
    }

    @Test
    void aSharedCounterIsShownOnlyWhenItRefusesUnlessThePolicySaysOtherwise() {
        assertThat(acme.send("GET /shared").header("RateLimit")).contains("own").doesNotContain("shared", "secret");
        assertThat(acme.send("GET /shared").header("RateLimit-Limit")).isEqualTo("1000");
        assertThat(acme.send("GET /shared").remaining("shared")).isZero();
        assertThat(acme.send("GET /shown").remaining("shown")).isEqualTo(4);
        assertThat(acme.send("GET /status/")
                        .json()
                        .get("limits")
                        .valueStream()
                        .filter(limit -> limit.has("used"))
                        .map(limit -> limit.get("name").asString()))
                .containsExactlyInAnyOrder("own", "shown");
    }

    @Test
    void theVendorGetsTheCompanysKeyAndNothingThatNamesTheCaller() {
        upstream.answer((request, response) -> {
            Stream.of(
                            "x-ratelimit-remaining-tokens",
                            "anthropic-ratelimit-requests-limit",
                            "openai-organization",
                            "anthropic-organization-id",
                            "X-RateLimit-Remaining",
                            "Set-Cookie",
                            "Retry-After",
                            "openai-version")
                    .forEach(name -> response.header(name, "7"));
            return response.sendString(Mono.just("ok"));
        });
        Reply reply = acme.with(
                        "Authorization: Bearer acme-key",
                        "X-Pass: acme-key",
                        "Cookie: a=b",
                        "api-key: x",
                        "x-goog-api-key: x",
                        "X-User-Id: 1",
                        "X-OrgId: 1",
                        "X-UserEmail: a",
                        "CF-Connecting-IP: 1.2.3.4",
                        "X-Forwarded-For: 1.2.3.4",
                        "OpenAI-Organization: theirs",
                        "OpenAI-Project: theirs",
                        "Referer: http://acme.test",
                        "anthropic-version: 1",
                        "Idempotency-Key: one")
                .send("GET /vendor/a%20b?x=1%26&key=acme-key&y");
        gateway.client().with("X-API-Key: globex-key", "Idempotency-Key: one").send("GET /vendor/");

        Upstream.Seen seen = upstream.seen().get(0);
        assertThat(seen.uri()).isEqualTo("/vendor/a%20b?x=1%26&y");
        assertThat(seen.headers().names())
                .map(name -> name.toLowerCase(Locale.ROOT))
                .isSubsetOf(
                        "authorization",
                        "openai-project",
                        "anthropic-version",
                        "idempotency-key",
                        "user-agent",
                        "x-request-id",
                        "host",
                        "accept",
                        "content-length");
        assertThat(seen.headers().getAll("Authorization")).containsExactly("Bearer sk-company");
        assertThat(seen.headers().getAll("OpenAI-Project")).containsExactly("ours");
        assertThat(seen.headers().get("anthropic-version")).isEqualTo("1");
        assertThat(upstream.seen())
                .extracting(one -> one.headers().get("Idempotency-Key"))
                .doesNotHaveDuplicates()
                .doesNotContainNull();
        assertThat(reply.headers().map().entrySet().stream()
                        .filter(header -> header.getValue().contains("7"))
                        .map(Map.Entry::getKey))
                .containsExactlyInAnyOrder("retry-after", "openai-version");
        assertThat(acme.status("TRACE /vendor/")).isEqualTo(405);
    }

    @Test
    void theUpstreamsOwnStatusStartsAPause() {
        upstream.answer((request, response) ->
                response.status(429).header("Retry-After", "3600").send());
        assertThat(acme.status("GET /paused/")).isEqualTo(503);

        Reply paused = acme.send("GET /paused/");
        assertThat(upstream.seen()).hasSize(1);
        assertThat(paused.number("Retry-After")).isBetween(30L, 60L);
        assertThat(paused.json().get("detail").asString()).contains("is paused");
        assertThat(paused.json().at("/error/code").asString()).isEqualTo("rate_limit_exceeded");
    }

    @Test
    void aRequestWaitsForASlotWithItsBodyAndOneThatLeavesIsNeverSent() throws IOException {
        Sinks.One<String> end = Sinks.one();
        upstream.answer((request, response) -> response.sendString(
                end.asMono().then(request.receive().aggregate().asString().defaultIfEmpty(""))));
        WaitQueues queues = gateway.bean(WaitQueues.class);
        CompletableFuture<Reply> first = acme.sendAsync("GET /slots");
        await().until(() -> upstream.seen().size() == 1);
        CompletableFuture<Reply> second = acme.sendAsync("POST /slots", BodyPublishers.ofString("x".repeat(1_000_000)));
        try (Socket leaving = acme.open("POST /slots HTTP/1.1\nHost: a\nX-API-Key: acme-key\nContent-Length: 500000\n\n"
                + "x".repeat(500_000))) {
            await().until(() -> leaving.isConnected() && queues.waiting() == 2);
        }
        await().until(() -> queues.waiting() == 1);
        end.tryEmitEmpty();

        assertThat(first.join().status()).isEqualTo(200);
        assertThat(second.join().body()).hasSize(1_000_000);
        assertThat(upstream.seen()).hasSize(2);
        assertThat(gateway.bean("meters", MeterRegistry.class)
                        .get("sluice.waits")
                        .tags("limit", "slots", "outcome", "admitted")
                        .timer()
                        .count())
                .isOne();
    }
}
