package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.RedisServer;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The three layers from policy files, on Redis. */
@Tag("slow")
class PoliciesOverHttpTest {

    @AutoClose
    static final RedisServer redis = RedisServer.started();

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .behindProxy()
            .set("spring.data.redis.url=" + redis.url())
            .policy("platform.yaml", """
                    ip:
                      edge: 1000/d
                    plans:
                      anonymous: {daily: 20/d}
                      pro: {daily: {limit: 10/d, except: GET /health}}
                    endpoints:
                      login: {match: POST /login, limit: 100/d}
                      search: {match: GET /search/**, limit: 3/d}
                      closed: {match: /closed, limit: 0/s}
                      values: {match: /values, limit: 2/d, by: ["header:X-Id", "query:id", "cookie:id"]}
                      exports: {match: "POST /projects/{id}/exports", limit: 1/d, by: [tenant, "path:id"]}
                    """)
            .tenant("acme", "pro", "k1", "k2", "k3", "k4", "k5", "k6", "k7", "k8")
            .policy("broken.yaml", "{tenant: broken, plan: gold}")
            .route("other", "KeyRateLimit")
            .policyRoute()
            .start();

    private static final AtomicInteger addresses = new AtomicInteger();

    private final Client client = gateway.client().from("203.0.113." + addresses.incrementAndGet());

    @Test
    void aRefusalByOneLayerSpendsNothingFromTheOthers() {
        Client caller = client.with("X-API-Key: k1");

        assertThat(caller.statuses(4, "GET /search/a")).containsExactly(200, 200, 200, 429);
        Reply refusal = caller.send("GET /search/b");

        assertThat(refusal.header("RateLimit"))
                .matches("\"edge\";r=997;t=\\d+, \"daily\";r=7;t=\\d+, \"search\";r=0;t=\\d+");
        assertThat(refusal.header("RateLimit-Policy"))
                .isEqualTo("\"edge\";q=1000;w=86400, \"daily\";q=10;w=86400, \"search\";q=3;w=86400");
        assertThat(refusal.header("Content-Type")).isEqualTo("application/problem+json");
        assertThat(refusal.number("Retry-After"))
                .isEqualTo(refusal.number("RateLimit-Reset"))
                .isEqualTo(refusal.json().get("retry-after").asLong())
                .isBetween(28_700L, 28_800L);
        assertThat(refusal.json().get("violated-policies").toString()).isEqualTo("[\"search\"]");
    }

    @Test
    void decisionsAreCountedUnderLabelsThatNoClientCanChoose() {
        MeterRegistry meters = gateway.bean("meters", MeterRegistry.class);
        client.send("GET /closed");
        client.send("GET /");
        // An event has the same labels, but is counted at a time of its own.
        LongSupplier series = () -> meters.getMeters().stream()
                .filter(meter -> !meter.getId().getName().equals("sluice.events"))
                .count();
        long before = series.getAsLong();
        long refused = gateway.count(
                "sluice.decisions", "route", "all", "plan", "anonymous", "limit", "closed", "outcome", "refused");

        IntStream.range(0, 10)
                .forEach(i -> client.with("X-API-Key: invented" + i).send("GET /path" + i));
        client.send("GET /closed");

        assertThat(series.getAsLong()).isEqualTo(before);
        assertThat(gateway.count("sluice.decisions", "limit", "closed")).isEqualTo(refused + 1);
    }

    @Test
    void threeLayersCostOneCommand() {
        // The events of other tests' quotas read counters for a moment longer.
        await().untilAsserted(() -> {
            Client fresh = gateway.client().from("203.0.113." + addresses.incrementAndGet());
            long before = redis.scriptCalls();

            assertThat(fresh.statuses(3, "GET /search")).containsOnly(200);

            assertThat(redis.scriptCalls() - before).isEqualTo(3);
        });
    }

    @Test
    void routesShareThePolicysCounters() {
        client.with("X-API-Key: k2").send("GET /a");

        assertThat(client.with("X-API-Key: k2").send("GET /other").header("RateLimit"))
                .matches("\"daily\";r=8;t=\\d+");
    }

    @Test
    void inventingKeysBuysNothing() {
        assertThat(IntStream.range(0, 30)
                        .filter(i -> client.with("X-API-Key: invented" + i).status("GET /") == 200))
                .hasSize(20);
    }

    @Test
    void aKeyHasOneCounterHoweverItIsSent() {
        assertThat(Stream.of(
                        client.with("Authorization: Bearer k3"),
                        client.with("Authorization: bearer  k3"),
                        client.with("X-API-Key: k3"),
                        client.with("X-API-Key: junk", "Authorization: Bearer k3"),
                        client.with("X-API-Key: junk", "X-API-Key: k3", "Authorization: Bearer k3")))
                .map(caller -> caller.send("GET /").number("RateLimit-Remaining"))
                .containsExactly(9L, 8L, 7L, 6L, 5L);
        assertThat(client.with("X-API-Key: K3").send("GET /").number("RateLimit-Limit"))
                .as("anonymous")
                .isEqualTo(20);
    }

    @Test
    void twoKnownKeysAreABadRequestThatSpendsOnlyTheIpLimit() {
        Reply reply = client.with("X-API-Key: k4", "Authorization: Bearer k5").send("GET /");

        assertThat(reply.status()).isEqualTo(400);
        assertThat(reply.header("RateLimit")).matches("\"edge\";r=999;t=\\d+");
    }

    @Test
    void aCountedValueGivenTwiceIsABadRequest() {
        assertThat(client.with("X-Id: a", "X-Id: b")
                        .send("GET /values")
                        .json()
                        .get("detail")
                        .asString())
                .contains("header:x-id");
        assertThat(client.status("GET /values?id=a&id=b")).isEqualTo(400);
        assertThat(client.status("GET /values?id&%69d=b")).isEqualTo(400);
        assertThat(client.with("Cookie: id=a; id=b").status("GET /values")).isEqualTo(400);
        assertThat(client.with("X-Id: a", "X-Id: a", "Cookie: id=a; id=%61").status("GET /values?id=a&id=%61"))
                .isEqualTo(200);
    }

    @Test
    void noClientTextReachesRedisOrTheLog() {
        for (String text : List.of("}secret", "secret:b", "secret".repeat(1000))) {
            assertThat(client.with("X-Id: " + text, "Cookie: id=secret").statuses(3, "GET /values?id=secret"))
                    .containsExactly(200, 200, 429);
        }

        assertThat(redis.commands().keys("*")).noneMatch(key -> key.contains("secret"));
        assertThat(redis.commands().keys("*{*"))
                .isNotEmpty()
                .allMatch(key -> key.matches("sluice:1:\\{[\\w-]{8}}[\\w-]{8}:[\\w-]{16}"));
        assertThat(gateway.log()).noneMatch(line -> line.contains("secret") || line.contains("failing"));
    }

    @Test
    void everySpellingOfAPathIsCharged() {
        List<String> paths = List.of(
                "/login",
                "/login/",
                "//login",
                "/a/../login",
                "/a/%2e%2e/login",
                "/%6cogin",
                "/login;x=1",
                "/LOGIN",
                "/login?x=/a");

        for (int i = 0; i < paths.size(); i++) {
            assertThat(client.send("POST " + paths.get(i)).header("RateLimit"))
                    .as(paths.get(i))
                    .contains("\"login\";r=" + (99 - i));
        }
    }

    @Test
    void aPathWithTooManyReadingsIsABadRequest() {
        assertThat(client.status("POST /a/;/../../login")).isEqualTo(400);
    }

    @Test
    void anAbsoluteTargetIsChargedByItsPath() throws IOException {
        try (Socket socket = client.open("GET " + client.url() + "/closed HTTP/1.1\nHost: x\n\n")) {
            assertThat(Client.statusLine(socket)).endsWith("429");
        }
    }

    @Test
    void onlyThePlainSpellingOfAnExceptionIsFree() {
        Client caller = client.with("X-API-Key: k6");

        assertThat(caller.send("GET /health").header("RateLimit")).doesNotContain("daily");
        assertThat(caller.send("GET /users/../health").header("RateLimit")).contains("\"daily\";r=9");
    }

    @Test
    void aTenantsKeysShareACounterForEachPathVariable() {
        assertThat(client.with("X-API-Key: k7").status("POST /projects/1/exports"))
                .isEqualTo(200);
        assertThat(client.with("X-API-Key: k8").status("POST /projects/1/exports"))
                .isEqualTo(429);
        assertThat(client.with("X-API-Key: k8").status("POST /projects/2/exports"))
                .isEqualTo(200);
    }

    @Test
    void zeroRefusesAllAndSaysThatWaitingWillNotHelp() {
        Reply reply = client.send("GET /closed");

        assertThat(reply.status()).isEqualTo(429);
        assertThat(reply.header("Retry-After")).isEqualTo("1");
        assertThat(reply.json().get("detail").asString()).contains("Waiting will not help");
    }

    @Test
    void aBrokenTenantIsLoggedAndStopsNobodyElse() {
        assertThat(gateway.log()).anyMatch(line -> line.matches("ERROR .*broken.yaml:1: error: plan: .*"));
    }

    @Test
    void rejectingAnonymousCallersStillSpendsTheirIpLimit() throws IOException {
        try (TestGateway strict = new TestGateway()
                .policy("platform.yaml", "{ip: {edge: 3/h}, plans: {anonymous: reject, pro: unlimited}}")
                .tenant("acme", "pro", "key")
                .route("public", "EndpointRateLimit")
                .policyRoute()
                .start()) {
            Reply reply = strict.client().send("GET /");

            assertThat(reply.status()).isEqualTo(401);
            assertThat(reply.header("WWW-Authenticate")).isEqualTo("Bearer");
            assertThat(strict.client().with("X-API-Key: key").status("GET /")).isEqualTo(200);
            assertThat(strict.client().with("X-API-Key: guess").statuses(2, "GET /"))
                    .containsExactly(401, 429);
            assertThat(strict.client().status("GET /public")).isEqualTo(200);
        }
    }

    @Test
    void headersListOnlyTheTightestOfManyLimits() throws IOException {
        String limits = IntStream.range(0, 100)
                .mapToObj(i -> "IpRateLimit=" + (200 - i) + "/d")
                .collect(Collectors.joining(", "));
        try (TestGateway many = new TestGateway().route("a", limits).start()) {
            assertThat(many.client().send("GET /a").header("RateLimit").split(", ", -1))
                    .hasSize(16)
                    .startsWith("\"a-ip-100\";r=100;t=856");
        }
    }
}
