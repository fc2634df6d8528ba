package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.BadLink;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import io.lettuce.core.ScriptOutputType;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class StoreFailureTest {

    private static final String FALLBACKS = "sluice.fallback.decisions";
    private static final String FAILURES = "sluice.store.failures";

    @AutoClose
    final RedisServer redis = new RedisServer();

    @AutoClose
    final BadLink link = new BadLink(redis.port());

    @AutoClose
    final TestGateway gateway = new TestGateway()
            .route("local", "IpRateLimit=3/365d")
            .route("open", "{name: IpRateLimit, args: {limit: 3/d, on-store-failure: open}}")
            .route("closed", "IpRateLimit=9/d, {name: IpRateLimit, args: {limit: 3/d, on-store-failure: closed}}")
            .route("mixed", "IpRateLimit=2/d, {name: IpRateLimit, args: {limit: 1/d, on-store-failure: open}}")
            .route(
                    "billed",
                    "{name: IpRateLimit, args: {name: billed, limit: 1000/365d, algorithm: fixed-window, refund-on: 5xx}}")
            .route("brief", "{name: IpRateLimit, args: {name: brief, limit: 10/59m, algorithm: sliding-log}}");

    @Test
    void eachModeKeepsItsPromiseAndCountingResumes() {
        Client client = start(redis.url());
        redis.stop();

        assertThat(client.statuses(4, "GET /local")).containsExactly(200, 200, 200, 429);
        assertThat(client.statuses(4, "GET /open")).containsOnly(200);
        assertThat(client.send("GET /open").headers().map().keySet()).noneMatch(name -> name.contains("ratelimit"));
        assertThat(client.statuses(3, "GET /mixed")).containsExactly(200, 200, 429);
        Reply closed = client.send("GET /closed");
        assertThat(closed.status()).isEqualTo(503);
        assertThat(closed.header("Retry-After")).isEqualTo("1");
        assertThat(closed.json().get("status").asInt()).isEqualTo(503);

        assertThat(gateway.health()).containsEntry("state", "failing").containsEntry("reason", "connection");
        assertThat(gateway.count(FAILURES, "reason", "connection")).isPositive();
        assertThat(Stream.of("local", "open", "closed"))
                .map(mode -> gateway.count(FALLBACKS, "mode", mode))
                .containsExactly(7L, 5L, 1L);

        redis.start();
        gateway.awaitHealthyStore();
        assertThat(client.statuses(4, "GET /closed")).containsExactly(200, 200, 200, 429);
        assertThat(gateway.log())
                .filteredOn(line -> !line.contains("@Valid"))
                .map(line -> line.replaceAll(" at \\S+| \\(.*|;.*", ""))
                .containsExactly("INFO Counting in Redis", "WARN Redis is failing", "INFO Redis answers again");
    }

    @Test
    void startsWithoutRedisAndFindsItLater() {
        Client client = gateway.set("spring.data.redis.url=" + redis.url(), "sluice.on-store-failure=closed")
                .start()
                .client();
        assertThat(client.status("GET /local")).isEqualTo(503);

        redis.start();
        gateway.awaitHealthyStore();

        assertThat(client.status("GET /local")).isEqualTo(200);
        assertThat(redis.commands().keys("sluice:1:{*")).hasSize(1);
    }

    @Test
    void aFrozenRedisOpensTheBreakerAndWhatItRunsOnThawingIsNotAddedAgain() {
        Client client = start(redis.url());
        redis.freeze();

        assertThat(client.statuses(3, "GET /billed")).containsOnly(200);
        assertThat(gateway.health()).containsEntry("reason", "timeout").containsEntry("breaker", "open");
        assertThat(client.statuses(50, "GET /billed")).containsOnly(200);
        assertThat(gateway.count(FAILURES, "reason", "timeout"))
                .as("three requests, then only probes")
                .isLessThan(20);

        redis.thaw();
        gateway.awaitHealthyStore();
        assertThat(1000 - client.send("GET /billed").remaining("billed"))
                .as("3 of them after a timeout")
                .isEqualTo(54);
    }

    @Test
    void failuresThatNobodyWaitsForLogNoStackTrace() throws IOException {
        gateway.set("spring.data.redis.connect-timeout=600ms");
        Client client = start(redis.url());
        redis.freeze();

        client.open("GET /local HTTP/1.1\nHost: x\n\n").close();
        await().until(() -> gateway.count(FAILURES) >= 4);

        assertThat(gateway.log()).noneMatch(line -> line.startsWith("ERROR"));
    }

    @Test
    void aSlowRedisOpensTheBreakerUntilItIsPromptAgain() {
        gateway.set("sluice.store-timeout=1s");
        Client client = start(link.redisUrl());
        link.delayReplies(Duration.ofMillis(750));

        assertThat(client.statuses(4, "GET /billed")).containsOnly(200);
        assertThat(gateway.health()).containsEntry("reason", "slow").containsEntry("breaker", "open");
        await().until(() -> gateway.count(FAILURES, "reason", "slow") >= 2);
        assertThat(gateway.health()).as("after a slow probe").containsEntry("breaker", "open");

        link.delayReplies(Duration.ZERO);
        gateway.awaitHealthyStore();
        assertThat(client.send("GET /billed").remaining("billed")).isEqualTo(995);
    }

    @Test
    void aConnectionThatGoesSilentIsReplaced() {
        Client client = start(link.redisUrl());
        link.silenceOpenConnections();

        assertThat(client.statuses(3, "GET /closed")).containsExactly(503, 200, 200);
    }

    @Test
    void aCallThatIsCutAfterItRanIsChargedOnce() {
        Client client = start(link.redisUrl());
        link.cutNextReply();

        assertThat(client.status("GET /billed")).isEqualTo(200);
        assertThat(gateway.count(FALLBACKS)).isEqualTo(1);
        assertThat(client.statuses(3, "GET /billed")).containsOnly(200);
        assertThat(client.send("GET /billed").remaining("billed")).isEqualTo(995);
    }

    @Test
    void losingTheScriptUnderLoadIsNoFailure() {
        Client client = start(redis.url());

        Map<Integer, Long> statuses = Client.flood(
                1200,
                16,
                i -> i % 50 == 0
                        ? CompletableFuture.supplyAsync(() -> redis.commands().scriptFlush())
                                .thenCompose(flushed -> client.sendAsync("GET /billed"))
                        : client.sendAsync("GET /billed"));

        assertThat(statuses).isEqualTo(Map.of(200, 1000L, 429, 200L));
        assertThat(gateway.count(FAILURES)).isZero();
    }

    @Test
    void aFullRedisStaysOutUntilItTakesWritesAgain() {
        Client client = start(redis.url());
        redis.commands().configSet("maxmemory", "1");

        assertThat(client.statuses(3, "GET /closed")).containsOnly(503);
        await().until(() -> gateway.count(FAILURES, "reason", "out-of-memory") >= 4);
        assertThat(gateway.health()).containsEntry("reason", "out-of-memory").containsEntry("breaker", "open");

        redis.commands().configSet("maxmemory", "0");
        gateway.awaitHealthyStore();
    }

    @Test
    void aPrimaryThatBecomesAReplicaIsLeftForTheNewOne() {
        try (RedisServer promoted = RedisServer.started()) {
            Client client = start(link.redisUrl());
            link.pointAt(promoted.port());
            redis.commands().replicaof(Loopback.HOST, Loopback.freePort());

            assertThat(client.statuses(2, "GET /closed")).containsExactly(503, 200);
            assertThat(gateway.log()).anyMatch(line -> line.contains("read-only"));
        }
    }

    @Test
    void anOutageGivesNoFreshQuotaAndErasesNoBillableUsage() {
        Client client = start(redis.url());
        client.statuses(3, "GET /local");
        client.statuses(10, "GET /billed");
        client.statuses(4, "GET /brief");
        redis.commands().configSet("maxmemory", "1");

        assertThat(client.status("GET /local")).isEqualTo(429);
        assertThat(client.send("GET /billed").remaining("billed")).isEqualTo(989);
        assertThat(client.send("GET /brief").remaining("brief")).isEqualTo(5);
        client.statuses(19, "GET /billed");
        gateway.upstream().answer((request, response) -> response.status(500).send());
        client.statuses(5, "GET /billed");
        gateway.upstream().reset();

        redis.commands().configSet("maxmemory", "0");
        gateway.awaitHealthyStore();
        assertThat(client.send("GET /billed").remaining("billed")).isEqualTo(1000 - 10 - 20 - 1);
        assertThat(client.send("GET /brief").remaining("brief"))
                .as("under an hour, so not added")
                .isEqualTo(5);
    }

    @Test
    void usageIsAddedEvenIfItsClientNeverComesBack() {
        Client client =
                gateway.set("spring.data.redis.url=" + redis.url()).start().client();
        client.statuses(7, "GET /billed");

        redis.start();

        await().until(() -> redis.commands().keys("sluice:1:{*").size() == 1);
        assertThat(client.send("GET /billed").remaining("billed")).isEqualTo(992);
    }

    @Test
    void aLinkThatReturnsForOneProbeLosesNoUsage() {
        Client client = start(link.redisUrl());
        client.statuses(10, "GET /billed");
        link.pointAt(Loopback.freePort());
        link.silenceOpenConnections();
        client.statuses(100, "GET /billed");

        link.pointAt(redis.port());
        await().pollInterval(Duration.ofMillis(1))
                .until(() -> gateway.health().get("state").equals("up"));
        link.silenceOpenConnections();
        assertThat(client.status("GET /billed")).isEqualTo(200);

        await().atMost(Duration.ofSeconds(30))
                .until(() -> redis.commands()
                        .eval(
                                "return (struct.unpack('<I6', redis.call('GET', redis.call('KEYS', 'sluice:1:{*')[1]), 9))",
                                ScriptOutputType.INTEGER)
                        .equals(111L));
    }

    @Test
    void whatAReplicaStillOwesWhenItStopsIsLogged() throws IOException {
        TestGateway dying = new TestGateway()
                .policy("platform.yaml", "plans: {anonymous: reject, pro: {monthly: 100/month}}")
                .tenant("acme", "pro", "a", "b")
                .policyRoute()
                .set("spring.data.redis.url=" + redis.url());
        try (dying) {
            Client client = dying.start().client();
            Stream.of("a", "b").forEach(key -> client.with("X-API-Key: " + key).statuses(3, "GET /"));
        }
        assertThat(dying.log()).anyMatch(line -> line.endsWith("Not counted: 6 of limit monthly, tenant acme"));
    }

    private Client start(String url) {
        redis.start();
        return gateway.set("spring.data.redis.url=" + url).start().client();
    }
}
