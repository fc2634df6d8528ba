package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import java.time.Instant;
import java.util.stream.Stream;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Refusals and headers in an API's own format. Those of GitHub and of X are as their manuals give them. */
@Tag("slow")
class FormatsOverHttpTest {

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .policy("platform.yaml", """
                    responses:
                      - match: /github/**
                        headers: {limit: x-ratelimit-limit, remaining: x-ratelimit-remaining, used: x-ratelimit-used,
                                  reset-at: x-ratelimit-reset, limit-name: x-ratelimit-resource}
                        body: {message: "{detail}", documentation_url: "https://docs.example.com/rest", status: "403"}
                      - match: /x/**
                        headers: {limit: x-rate-limit-limit, remaining: x-rate-limit-remaining, reset-at: x-rate-limit-reset}
                        body: {errors: [{code: "{code}", message: "{detail}"}]}
                      - match: [/own/**]
                        headers: {}
                        body: {ok: false, status: "{status}", wait: "{retry-after}", text: "{title}:  {detail}", zip: 007, left: "{remaining}",
                               id: "{request-id}", none: null}
                    plans: {anonymous: reject, pro: unlimited}
                    endpoints:
                      core: {match: /github/**, limit: 2/h, algorithm: sliding-log, status: 403, message: "API rate limit of {limit} exceeded."}
                      search: {match: /x/search, limit: 1/h, code: 88, message: Rate limit exceeded}
                      field: {match: /own/field, by: 'body:a"b', limit: 9/h}
                      paid: {match: /own/paid, limit: 1/lifetime, status: 402}
                      calm: {match: /calm, limit: 0/s, status: 420, code: calm}
                      uploads: {match: /upload, limit: 100/d, algorithm: sliding-window, cost: request-bytes}
                      weekly: {match: /weekly, limit: 1/7d}
                      plenty: {match: [/spelling, /x/lookup], limit: 100/d}
                    """)
            .tenant("acme", "pro", "acme-key")
            .policyRoute()
            .start();

    private final Client acme = gateway.client().with("X-API-Key: acme-key");

    @Test
    void theShapeOfGitHub() {
        Reply first = acme.with("Origin: https://app.example.com").send("GET /github/user");
        acme.send("GET /github/user");
        Reply refused = acme.send("GET /github/user");

        assertThat(quotaHeadersOf(first))
                .containsExactlyInAnyOrder(
                        "x-ratelimit-limit",
                        "x-ratelimit-remaining",
                        "x-ratelimit-used",
                        "x-ratelimit-reset",
                        "x-ratelimit-resource");
        assertThat(Stream.of("limit", "remaining", "used", "resource").map(name -> first.header("x-ratelimit-" + name)))
                .containsExactly("2", "1", "1", "core");
        assertThat(first.number("x-ratelimit-reset"))
                .isCloseTo(Instant.now().getEpochSecond() + 3600, Offset.offset(120L));
        assertThat(first.header("Access-Control-Expose-Headers")).contains("x-ratelimit-used");
        assertThat(refused.status()).isEqualTo(403);
        assertThat(refused.header("Content-Type")).isEqualTo("application/json");
        assertThat(refused.body())
                .isEqualToIgnoringNewLines(
                        "{\"message\":\"API rate limit of 2 exceeded.\",\"documentation_url\":\"https://docs.example.com/rest\",\"status\":\"403\"}");
    }

    @Test
    void theShapeOfX() {
        acme.send("GET /x/search");
        Reply refused = acme.send("GET /x/search");

        assertThat(refused.status()).isEqualTo(429);
        assertThat(quotaHeadersOf(refused))
                .containsExactlyInAnyOrder("x-rate-limit-limit", "x-rate-limit-remaining", "x-rate-limit-reset");
        assertThat(refused.body())
                .isEqualToIgnoringNewLines("{\"errors\":[{\"code\":88,\"message\":\"Rate limit exceeded\"}]}");
    }

    @Test
    void everyAnswerHasTheFormatAndItsValuesKeepTheirTypes() {
        Reply withoutAKey = gateway.client().with("X-Request-Id: r1").send("GET /own/a");
        Reply quoted = acme.post("/own/field", "application/json", "{}");
        acme.send("GET /own/paid");
        Reply spent = acme.send("GET /own/paid");

        assertThat(withoutAKey.body())
                .startsWith("{\"ok\":false,\"status\":401,\"wait\":null,\"text\":\"Unauthorized:  Send a valid")
                .contains("\"zip\":\"007\",\"left\":null,\"id\":\"r1\",\"none\":null}");
        assertThat(quoted.json().get("text").asString()).endsWith("a value for a\"b.");
        assertThat(spent.status()).isEqualTo(402);
        assertThat(spent.body()).contains("\"status\":402,\"wait\":null", "\"left\":0");
        assertThat(quotaHeadersOf(spent)).isEmpty();
    }

    @Test
    void aLimitsOwnStatusAndCodeAreInTheDefaultBodyToo() {
        Reply reply = acme.send("GET /calm");

        assertThat(reply.status()).isEqualTo(420);
        assertThat(reply.json().at("/error/code").asString()).isEqualTo("calm");
    }

    @Test
    void aRequestThatCanNeverFitIsToldWhatIsLeftAndSpendsNothing() {
        acme.post("/upload", "text/plain", "x".repeat(30));
        Reply tooLarge = acme.post("/upload", "text/plain", "x".repeat(101));

        assertThat(tooLarge.json().get("detail").asString()).contains("can never fit");
        assertThat(tooLarge.remaining("uploads")).isEqualTo(70);
        assertThat(acme.post("/upload", "text/plain", "x".repeat(70)).status()).isEqualTo(200);
    }

    @Test
    void aWaitOfOverADayIsADate() {
        acme.send("GET /weekly");

        assertThat(acme.send("GET /weekly").json().get("detail").asString())
                .containsPattern("Try again on \\d{4}-\\d\\d-\\d\\d at \\d\\d:\\d\\d UTC\\.$");
    }

    @Test
    void theApisOwnHeadersStayIfTheyHaveLessLeft() {
        gateway.upstream()
                .answer((request, response) ->
                        response.header("x-rate-limit-remaining", "3").send());
        Reply reply = acme.send("GET /x/lookup");
        gateway.upstream().reset();

        assertThat(reply.number("x-rate-limit-remaining")).isEqualTo(3);
    }

    @Test
    void anUpstreamsTighterQuotaIsReadFromEitherSpelling() {
        gateway.upstream()
                .answer((request, response) -> response.header("RateLimit", "\"theirs\";a=3;w=17")
                        .header("RateLimit-Policy", "\"theirs\";q=5;w=60")
                        .send());
        Reply reply = acme.send("GET /spelling");
        gateway.upstream().reset();

        assertThat(Stream.of("Limit", "Remaining", "Reset").map(name -> reply.number("RateLimit-" + name)))
                .containsExactly(5L, 3L, 17L);
    }

    private static Stream<String> quotaHeadersOf(Reply reply) {
        return reply.headers().map().keySet().stream().filter(name -> name.matches("(?i).*rate-?limit.*"));
    }
}
