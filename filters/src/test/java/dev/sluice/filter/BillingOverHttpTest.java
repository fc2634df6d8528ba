package dev.sluice.filter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.ModelServer;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.MovableClock;
import java.io.IOException;
import java.net.URLEncoder;
import java.net.http.HttpRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Meters, events, days and closed periods in one gateway, on a clock that the test moves. Each test has a tenant of its own. */
@Tag("slow")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class BillingOverHttpTest {
    private static final String PLATFORM = """
            prices: {currency: USD, models: {"*": {input: 1000, output: 1000}}}
            plans:
              anonymous: unlimited
              pro:
                tokens: {match: /v1/**, limit: 10_000/month, by: tenant, cost: tokens, warn-at: 50%%}
                calls: {match: /calls, limit: %d/month, by: tenant, mode: soft}
                daily: {match: /daily, limit: 2/d, by: tenant}
                trial: {match: /daily, limit: 1/d, mode: shadow}
            meters:
              spend: {by: [tenant, model], cost: price, match: /v1/**}
              searches: {match: GET /search, refund-on: 5xx}
            """;

    private final TestGateway gateway = new TestGateway();
    private final Sinks.Empty<Void> release = Sinks.empty();
    private Path directory;
    private MovableClock clock;

    @BeforeAll
    void start(@TempDir Path temporary) throws IOException {
        directory = temporary;
        Path policies = Files.createDirectory(directory.resolve("policies"));
        Files.writeString(policies.resolve("platform.yaml"), PLATFORM.formatted(5));
        for (String name : List.of("metered", "reserving", "refused", "closing")) {
            Files.writeString(policies.resolve(name + ".yaml"), MountedVolume.tenant(name, "pro", name));
        }
        gateway.with(MovableClock.class)
                .policyRoute()
                .set(
                        "sluice.policies.directory=" + policies,
                        "sluice.access-log.enabled=true",
                        "sluice.access-log.file=" + directory.resolve("log"),
                        "sluice.events.usage-every=1h",
                        "sluice.admin.token=t",
                        "management.server.port=" + Loopback.freePort(),
                        "management.server.address=" + Loopback.HOST,
                        "management.endpoints.web.exposure.include=sluice")
                .start();
        ModelServer models = new ModelServer(events -> events);
        gateway.upstream()
                .answer((request, response) -> request.uri().startsWith("/v1")
                        ? (request.requestHeaders().contains("X-Hold") ? release.asMono() : Mono.<Void>empty())
                                .thenMany(Flux.defer(() -> models.apply(request, response)))
                        : response.status(request.uri().endsWith("fail") ? 500 : 200)
                                .send());
        clock = gateway.bean(MovableClock.class);
        moveTo(thisMonth().plusMonths(1).atDay(10), 12);
    }

    @AfterAll
    void stop() throws IOException {
        gateway.close();
    }

    @Test
    void aMeterCountsAndIsInNoHeader() {
        Client client = gateway.client().with("X-API-Key: metered");

        Reply search = client.send("GET /search");
        client.send("GET /search?fail");
        Reply call = chat(client, 100).join();
        gateway.client().send("GET /search");

        assertThat(search.headers().map().keySet()).noneMatch(name -> name.contains("ratelimit"));
        assertThat(call.header("RateLimit") + call.header("RateLimit-Policy"))
                .contains("tokens")
                .doesNotContain("spend");
        assertThat(admin("GET usage.csv?tenant=metered&period=" + thisMonth())
                        .body()
                        .lines())
                .contains(
                        "metered,pro,searches,," + thisMonth() + ",1,,requests,,",
                        "metered,pro,spend,," + thisMonth() + ",0.015,,USD,\"model=big-1\",");
        assertThat(await().until(() -> logOf("metered"), lines -> lines.size() == 3))
                .map(line -> line.get("charged")
                        .valueStream()
                        .map(charge -> charge.get("limit").asString() + "=" + charge.get("amount"))
                        .toList())
                .containsExactly(List.of("searches=1"), List.of("searches=0"), List.of("tokens=15", "spend=0.015"));
        assertThat(admin("POST override?tenant=metered&limit=spend&to=5&for=1h")
                        .json()
                        .get("detail")
                        .asString())
                .contains("is a meter");
    }

    @Test
    void eventsFollowSettledUsageAndComeAgainAfterAResetOrALargerQuota() {
        Client client = gateway.client().with("X-API-Key: reserving");
        List<CompletableFuture<Reply>> held = Stream.generate(() -> chat(client.with("X-Hold: 1"), 2500))
                .limit(4)
                .toList();
        await().until(() -> gateway.upstream().seen().stream()
                        .filter(seen -> seen.headers().contains("X-Hold"))
                        .count()
                == 4);

        Reply refused = chat(client, 1).join();
        assertThat(refused.number("Retry-After")).isOne();
        assertThat(refused.body()).contains("still running", "rate_limit_exceeded");
        assertThat(admin("GET usage?tenant=reserving&limit=tokens")
                        .json()
                        .at("/0/figures/used")
                        .asLong())
                .isZero();
        release.tryEmitEmpty();
        held.forEach(CompletableFuture::join);

        chat(client.with("X-Input: 9935"), 5).join();
        awaitEvents("reserving", "quota.warning 10000", "quota.exhausted 10000");
        admin("POST reset?tenant=reserving&limit=tokens");
        chat(client.with("X-Input: 5995"), 5).join();
        awaitEvents("reserving", "quota.warning 10000", "quota.exhausted 10000", "quota.warning 6000");
        admin("POST override?tenant=reserving&limit=tokens&to=20000&for=1h");
        chat(client.with("X-Input: 4995"), 5).join();
        awaitEvents(
                "reserving",
                "quota.warning 10000",
                "quota.exhausted 10000",
                "quota.warning 6000",
                "quota.warning 11000");
        assertThat(admin("GET usage?tenant=reserving&limit=tokens&period=" + thisMonth())
                        .json()
                        .at("/0/figures/used")
                        .asLong())
                .isEqualTo(21_000);
    }

    @Test
    void aRefusalIsLoggedWithItsLimitAndADailyQuotaRunsOutAgainAfterAReset() {
        Client client = gateway.client().with("X-API-Key: refused");

        assertThat(client.statuses(3, "GET /daily")).containsExactly(200, 200, 429);

        List<JsonNode> lines = await().until(() -> logOf("refused"), all -> all.size() == 3);
        assertThat(lines.get(1).get("shadow_refusals")).map(JsonNode::asString).containsExactly("trial");
        assertThat(lines.get(2).toString())
                .contains("\"capacity\":2,\"used\":2")
                .containsPattern("\"policy\":\"\\p{XDigit}+\"");
        awaitEvents("refused", "quota.exhausted 2");
        admin("POST reset?tenant=refused&limit=daily");
        client.statuses(2, "GET /daily");
        awaitEvents("refused", "quota.exhausted 2", "quota.exhausted 2");
    }

    @Test
    void aClosedPeriodKeepsItsFiguresForTwentyFiveMonthsAndItsDaysAddUp() throws IOException {
        Client client = gateway.client().with("X-API-Key: closing");
        YearMonth month = thisMonth().plusMonths(1);
        moveTo(month.atDay(3), 23);
        client.statuses(3, "GET /calls");
        moveTo(month.atDay(4), 1);
        client.statuses(5, "GET /calls");
        String export = "GET usage.csv?limit=calls&tenant=closing&period=" + month;
        String row = "closing,pro,calls,," + month + ",8,5,requests,,3";

        moveTo(month.plusMonths(1).atDay(1), 0);
        Files.writeString(directory.resolve("policies/platform.yaml"), PLATFORM.formatted(50));
        await().until(() -> client.send("GET /calls").number("RateLimit-Limit") == 50);
        assertThat(admin(export).body().lines()).contains(row);
        moveTo(month.plusMonths(1).atDay(1), 1);

        await().until(() -> gateway.log().stream()
                .anyMatch(line -> line.contains("period.closed")
                        && line.contains("\"period\":\"" + month + "\"")
                        && line.contains("\"used\":8,\"capacity\":5,\"overage\":3")));
        await().until(() -> admin(export.replace(".csv", "")).body().contains("\"closed\":true"));
        assertThat(admin(export + "&daily=true").body().lines().skip(1))
                .containsExactly(
                        "closing,pro,calls,," + month + "," + month.atDay(3) + ",3,requests,",
                        "closing,pro,calls,," + month + "," + month.atDay(4) + ",5,requests,");
        Files.delete(directory.resolve("policies/closing.yaml"));
        moveTo(month.plusMonths(26).atDay(20), 0);
        assertThat(admin("GET usage.csv?period=" + month).body().lines()).contains(row);
        assertThat(admin(export).body().lines()).contains(row);
        assertThat(admin(export + "&daily=true").status()).isEqualTo(404);
    }

    @Test
    void aPeriodThatBeganBeforeAChangeOfBillingDayIsRestored() {
        YearMonth month = thisMonth().plusMonths(1);
        moveTo(month.atDay(3), 0);
        String row = JsonMapper.shared()
                .writeValueAsString(Map.of(
                        "tenant",
                        "moved",
                        "plan",
                        "pro",
                        "limit",
                        "calls",
                        "period",
                        month.toString(),
                        "used",
                        4,
                        "billing_day",
                        17,
                        "as_of",
                        clock.now().minusSeconds(60).toString()));

        assertThat(admin("POST restore-usage?row=" + URLEncoder.encode(row, UTF_8))
                        .body())
                .contains("NEW_TENANT");
        assertThat(admin("GET usage.csv?tenant=moved&limit=calls&period=" + month)
                        .body())
                .contains("moved,pro,calls,," + month + ",4,");
    }

    private void awaitEvents(String tenant, String... expected) {
        await().untilAsserted(() -> assertThat(gateway.log())
                .filteredOn(line -> line.contains("\"quota.") && line.contains('"' + tenant + '"'))
                .map(line -> JsonMapper.shared().readTree(line.substring(line.indexOf('{'))))
                .map(event -> event.get("type").asString() + " " + event.at("/data/used"))
                .containsExactly(expected));
    }

    private List<JsonNode> logOf(String tenant) throws IOException {
        return Files.readAllLines(directory.resolve("log")).stream()
                .filter(line -> line.contains("\"tenant\":\"" + tenant + "\"") && line.endsWith("}"))
                .map(JsonMapper.shared()::readTree)
                .toList();
    }

    private static CompletableFuture<Reply> chat(Client client, int cap) {
        return client.with("Content-Type: application/json")
                .sendAsync(
                        "POST /v1/chat/completions",
                        HttpRequest.BodyPublishers.ofString(
                                "{\"model\":\"big-1\",\"messages\":[],\"max_tokens\":" + cap + "}"));
    }

    private Reply admin(String request) {
        return gateway.management().with("Authorization: Bearer t").send(request.replace(" ", " /actuator/sluice/"));
    }

    private YearMonth thisMonth() {
        return YearMonth.from(clock.now().atZone(ZoneOffset.UTC));
    }

    private void moveTo(LocalDate day, int hour) {
        clock.advance(Duration.between(clock.now(), day.atTime(hour, 0).toInstant(ZoneOffset.UTC)));
    }
}
