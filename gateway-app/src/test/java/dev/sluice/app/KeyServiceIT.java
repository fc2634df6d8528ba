package dev.sluice.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.KeyServer;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import dev.sluice.testing.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;
import tools.jackson.databind.json.JsonMapper;

/** Two gateways whose tenants have no files. Commands go to the first. Each test has a tenant of its own. */
class KeyServiceIT {

    private static final byte[] SECRET = "twenty-four bytes of secret".getBytes(UTF_8);

    private record Webhook(io.netty.handler.codec.http.HttpHeaders headers, String body) {}

    @TempDir
    static Path directory;

    @AutoClose
    static final RedisServer redis = RedisServer.started();

    @AutoClose
    static final Upstream upstream = new Upstream();

    @AutoClose
    static final Upstream receiver = new Upstream();

    @AutoClose
    static final KeyServer service = new KeyServer();

    @AutoClose
    static Jar first;

    @AutoClose
    static Jar second;

    private static final Queue<Webhook> webhooks = new ConcurrentLinkedQueue<>();

    @BeforeAll
    static void start() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), """
                plans:
                  anonymous: reject
                  pro:
                    each-key: 1000/d
                    monthly: {limit: 100/month, by: tenant, warn-at: [50%, 80%]}
                  metered:
                    rows: {limit: 100/month, by: tenant, cost: "response-header:X-Rows", mode: soft, warn-at: 80%}
                """);
        Stream.of("forgotten", "warned", "managed", "restored", "told")
                .forEach(name -> service.issue(name + "-key", "tenant", name, "plan", "pro", "client_id", "CI"));
        service.issue("soft-key", "tenant", "soft", "plan", "metered");
        // It takes each event only at the second attempt.
        receiver.answer((request, response) -> request.receive()
                .aggregate()
                .asString()
                .flatMap(body -> {
                    boolean isRepeated =
                            webhooks.stream().anyMatch(earlier -> earlier.body().equals(body));
                    webhooks.add(new Webhook(request.requestHeaders().copy(), body));
                    return response.status(isRepeated ? 204 : 503).send();
                }));
        first = gateway();
        second = gateway();
    }

    @Test
    void eachEventIsRaisedOnceAndSentSignedUntilItIsTaken() throws Exception {
        assertThat(Client.flood(
                        160,
                        8,
                        i -> holder(i % 2 == 0 ? first : second, "warned").sendAsync("GET /")))
                .isEqualTo(Map.of(200, 100L, 429, 60L));

        await().during(Duration.ofSeconds(1)).until(() -> sentAbout("warned").size() == 6);
        assertThat(sentAbout("warned").stream().map(Webhook::body).distinct().map(JsonMapper.shared()::readTree))
                .map(event -> event.get("type").asString() + " "
                        + event.at("/data/percent").asInt(0))
                .containsExactlyInAnyOrder("quota.warning 50", "quota.warning 80", "quota.exhausted 0");
        assertThat((first.output() + second.output())
                        .lines()
                        .filter(line -> line.contains("\"quota.") && line.contains("warned")))
                .hasSize(3);
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(SECRET, "HmacSHA256"));
        for (Webhook webhook : sentAbout("warned")) {
            String signed = webhook.headers().get("webhook-id") + "."
                    + webhook.headers().get("webhook-timestamp") + "." + webhook.body();
            assertThat(webhook.headers().get("webhook-signature"))
                    .isEqualTo("v1," + Base64.getEncoder().encodeToString(mac.doFinal(signed.getBytes(UTF_8))));
            assertThat(webhook.body()).contains("\"id\":\"" + webhook.headers().get("webhook-id") + "\"");
        }
    }

    @Test
    void aSoftLimitWarnsOfALateCostAndNeverRefuses() {
        upstream.answer((request, response) -> response.header("X-Rows", "85").send());

        holder(second, "soft").send("GET /");
        await().until(() ->
                sentAbout("soft").stream().anyMatch(webhook -> webhook.body().contains("\"percent\":80,\"used\":85")));
        holder(second, "soft").send("GET /");
        Reply over = holder(second, "soft").send("GET /");

        assertThat(over).returns(200, Reply::status).returns(0L, reply -> reply.remaining("rows"));
        assertThat(sluice("usage --tenant soft").ok()).contains("soft; 155 over");
        assertThat(sluice("usage --csv --limit rows").ok())
                .containsPattern("soft,metered,rows,,[-\\d]+,255,100,units,,155");
        await().until(() ->
                sentAbout("soft").stream().anyMatch(webhook -> webhook.body().contains("quota.exhausted")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"--tenant Forgotten", "--api-key forgotten-key"})
    void forgettingReachesEveryReplica(String what) {
        service.issue("forgotten-key", "tenant", "forgotten", "plan", "pro");
        sluice("forget " + what).ok();
        await().until(() -> Stream.of(first, second)
                .allMatch(gateway -> holder(gateway, "forgotten").status("GET /") == 200));
        service.revoke("forgotten-key");

        sluice("forget " + what).ok();

        assertThat(holder(first, "forgotten").status("GET /")).isEqualTo(401);
        await().until(() -> holder(second, "forgotten").status("GET /") == 401);
    }

    @Test
    void everyCommandKnowsATenantThatAnotherReplicaHasSeen() {
        Client client = holder(second, "managed");
        client.statuses(3, "GET /");

        await().untilAsserted(() -> assertThat(sluice("usage --tenant managed").output())
                .containsPattern("each-key \\(key CI\\) .* 3 ")
                .containsPattern("monthly .* 3 +97"));
        assertThat(sluice("explain GET / --tenant managed --key ci").ok())
                .startsWith("Caller: tenant managed, plan pro, key CI");
        assertThat(sluice("reset --tenant managed").ok()).containsPattern("each-key \\(key CI\\) +3");
        await().until(() -> first.management()
                .with("Authorization: Bearer t")
                .send("GET /actuator/sluice/tenants?search=mana")
                .body()
                .contains("managed"));
        assertThat(sluice("top --by usage --limit monthly").ok()).containsPattern("managed +monthly");
        await().untilAsserted(() -> assertThat(sluice("top --by usage").ok()).containsPattern("managed +3 "));
        sluice("override --tenant managed --limit monthly --to 200 --for 1h").ok();
        await().until(() -> client.send("GET /").header("RateLimit-Policy").contains("q=200"));
        holder(first, "managed").send("GET /");
        sluice("block --api-key managed-key --for 1h").ok();
        await().until(() -> client.send("GET /").body().contains("This key is blocked"));
    }

    @Test
    void theDirectoryIsRestoredIfTheStoreLosesIt() {
        holder(second, "restored").send("GET /");
        await().until(() -> redis.commands().keys("sluice:1:mark.*").size() == 2
                && sluice("usage --csv").ok().contains("restored"));

        redis.commands().del(redis.commands().keys("sluice:1:[tcm]*").toArray(String[]::new));

        await().until(() -> sluice("usage --csv").output().matches("(?s).*restored,pro,monthly.*lost data.*"));
        sluice("restore --acknowledge").ok();
        sluice("usage --csv").ok();
    }

    @Test
    void theUpstreamIsToldWhoCallsAndTheLogHasTheRequestsIdButNotItsKey() throws IOException {
        upstream.reset();

        try (Wire wire = second.client().connect()) {
            wire.send(
                    "GET /told?key=told-key HTTP/1.1\nHost: x\nX-Request-Id: last-night\nX_Sluice_User: evil\nX-Sluice-Plan: evil\nConnection: X-Sluice-Tenant\n\n");
            assertThat(wire.message()).contains("X-Request-Id: last-night");
        }

        assertThat(upstream.seen().get(0).headers().entries())
                .map(header -> header.getKey() + ": " + header.getValue())
                .filteredOn(header -> header.matches("(?i)x.(sluice|request).*"))
                .containsExactlyInAnyOrder(
                        "X-Request-Id: last-night", "X-Sluice-Tenant: told", "X-Sluice-Plan: pro", "X-Sluice-Key: CI");
        upstream.answer((request, response) ->
                Mono.fromRunnable(() -> request.withConnection(reactor.netty.Connection::dispose)));
        assertThat(second.client().status("GET /told?key=told-key")).isEqualTo(502);
        upstream.reset();
        await().until(() -> second.output().contains("\"request_id\":\"last-night\"")
                && second.output().contains("\"status\":502"));
        assertThat(second.output()).doesNotContain("told-key");
    }

    private static List<Webhook> sentAbout(String tenant) {
        return webhooks.stream()
                .filter(webhook -> webhook.body().contains("\"tenant\":\"" + tenant + "\""))
                .toList();
    }

    private static Client holder(Jar gateway, String tenant) {
        return gateway.client().with("X-API-Key: " + tenant + "-key");
    }

    private static Jar gateway() throws IOException {
        Stream<String> own = Stream.of(
                "upstream=" + upstream.url(),
                "policies=.",
                "redis=" + redis.url(),
                "sluice.admin.token=t",
                "sluice.access-log.enabled=true",
                "sluice.store-timeout=5s",
                "sluice.caller-timeout=10s",
                "sluice.keys.from=header:X-API-Key,query:key",
                "sluice.events.url=" + receiver.url(),
                "sluice.events.secret=whsec_" + Base64.getEncoder().encodeToString(SECRET));
        return Jar.run(
                directory,
                Stream.concat(own, Stream.of(service.settings()))
                        .map(setting -> "--" + setting)
                        .toArray(String[]::new));
    }

    private static Cli sluice(String command) {
        return Cli.run(
                Map.of("SLUICE_ADMIN_URL", first.management().url(), "SLUICE_ADMIN_TOKEN", "t"), command.split(" "));
    }
}
