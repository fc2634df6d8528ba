package dev.sluice.internal.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.filter.TestGateway;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.RedisServer;
import io.lettuce.core.AclCategory;
import io.lettuce.core.AclSetuserArgs;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.time.InstantSource;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.annotation.Bean;

/** The admin API of a host app. */
@Tag("slow")
class AdminApiTest {

    private static final String TOKEN = "an-admin-token";

    @AutoClose
    static final TestGateway gateway = gateway().start();

    private final Client admin = gateway.management().with("Authorization: Bearer " + TOKEN);

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GET usage?tenant=noisi                                      | 404 | did you mean "noisy"?
            GET usage?period=2020-01                                    | 404 | Usage is kept for
            GET usage?period=January                                    | 400 | expected a month
            GET usage?limit=montly                                      | 404 | did you mean "monthly"?
            GET usage?tenant=noisy&limit=login                          | 400 | add --value username=VALUE
            GET usage?tenant=                                           | 400 | --tenant: expected one value
            POST reset?tenant=noisy&limit=dialy                         | 404 | did you mean "daily"?
            POST reset?tenant=noisy&limt=daily                          | 400 | did you mean "limit"?
            POST block?tenant=noisy&plan=pro&key=noisy-3&for=1h         | 404 | Unknown key id
            POST reset?limit=login&user=ana                             | 400 | add --value username=VALUE
            POST reset?ip=10.0.0.0/8                                    | 400 | one client's address
            POST reset                                                  | 400 | Nothing to reset
            POST override?tenant=noisy&limit=edge&to=5/d&for=1h         | 400 | Tenants share
            POST override?tenant=noisy&limit=daily&to=5/h&for=1h        | 400 | expected a count per day
            POST override?tenant=noisy&limit=daily&to=unlimited&for=1h  | 400 | goes on being counted
            POST override?tenant=noisy&limit=daily&to=5/d&for=24        | 400 | expected a unit of time
            POST block?for=1h                                           | 400 | Say whom to block
            POST block?ip=10.0.0.1/8&for=1h                             | 400 | all of 10.0.0.0/8
            POST block?key-hash=0123&for=1h                             | 400 | 64 hex digits
            POST forget?tenant=noisy                                    | 404 | looks up no keys
            POST lift?id=0123                                           | 404 | Unknown block or override
            GET explain?method=GET&path=search                          | 400 | a method and a path
            GET explain?path=/&route=inlin                              | 404 | did you mean "inline"?
            """)
    void aMistakeIsNeverASilentSuccess(String call, int status, String message) {
        Reply reply = call(call);

        assertThat(reply.json().get("detail").asString()).contains(message);
        assertThat(reply.status()).isEqualTo(status);
    }

    @Test
    void aFormThatCannotBeReadIsTheSendersFault() throws IOException {
        String form = "application/x-www-form-urlencoded";
        assertThat(List.of(
                        admin.post("/actuator/sluice/reset", form, "a=%zz").status(),
                        admin.post("/actuator/sluice/reset", form + ";charset=none", "a=b")
                                .status(),
                        admin.post("/actuator/sluice/reset", form, "a=" + "x".repeat(3_000_000))
                                .status()))
                .containsExactly(400, 400, 413);
        try (Socket query = admin.open(
                "GET /actuator/sluice/usage?a=%zz HTTP/1.1\nHost: x\nAuthorization: Bearer " + TOKEN + "\n\n")) {
            assertThat(Client.statusLine(query)).endsWith("400");
        }
    }

    @Test
    void usageOfThousandsOfTenantsIsStreamedAndAClockThatIsAheadIgnoresNoBlock() throws IOException {
        String tenants = IntStream.range(0, 2000)
                .mapToObj(i -> MountedVolume.tenant("t" + i, "pro", "k" + i))
                .collect(Collectors.joining("---\n"));
        try (RedisServer redis = RedisServer.started();
                TestGateway punctual = gateway("spring.data.redis.url=" + redis.url())
                        .policy("many.yaml", tenants)
                        .start();
                TestGateway ahead = gateway("spring.data.redis.url=" + redis.url())
                        .with(ClockAhead.class)
                        .start()) {
            Client operator = punctual.management().with("Authorization: Bearer " + TOKEN);
            punctual.client().with("X-API-Key: k1999").statuses(2, "GET /");
            String month = YearMonth.now(ZoneOffset.UTC).toString();
            Reply csv = operator.send("GET /actuator/sluice/usage.csv?period=" + month);
            assertThat(csv.header("Transfer-Encoding")).isEqualTo("chunked");
            assertThat(csv.body().lines()).hasSize(1 + 2002).contains("t1999,pro,monthly,," + month + ",2,1000");
            assertThat(operator.send("GET /actuator/sluice/usage").json()).hasSize(2 * 2002);

            assertThat(operator.status("POST /actuator/sluice/block?tenant=banned&for=10m"))
                    .isEqualTo(200);
            Reply blocked = await().until(
                            () -> ahead.client().with("X-API-Key: banned-1").send("GET /inline"),
                            reply -> reply.status() == 429);
            assertThat(blocked.number("Retry-After")).isBetween(560L, 601L);

            await().untilAsserted(() -> assertThat(operator.send("GET /actuator/sluice/status")
                            .json()
                            .get("warnings")
                            .toString())
                    .contains("saves nothing to disk"));
            assertThat(punctual.log()).anyMatch(line -> line.matches("WARN .* saves nothing to disk.*"));
        }
    }

    @Test
    void aMonthlyResetThatTheStoreFailsLeavesTheBillAsItWas() throws IOException {
        try (RedisServer redis = RedisServer.started();
                TestGateway own =
                        gateway("spring.data.redis.url=" + redis.url()).start()) {
            own.client().with("X-API-Key: noisy-1").statuses(2, "GET /");
            redis.commands().aclSetuser("default", AclSetuserArgs.Builder.removeCategory(AclCategory.WRITE));

            Reply reply = own.management()
                    .with("Authorization: Bearer " + TOKEN)
                    .send("POST /actuator/sluice/reset?tenant=noisy&limit=monthly");

            assertThat(reply.status()).isEqualTo(503);
            assertThat(own.log()).anyMatch(line -> line.contains("the store failed"));
            redis.commands().aclSetuser("default", AclSetuserArgs.Builder.allCommands());
            await().untilAsserted(() -> assertThat(own.management()
                            .with("Authorization: Bearer " + TOKEN)
                            .send("GET /actuator/sluice/usage.csv?tenant=noisy&limit=monthly")
                            .body())
                    .containsPattern(",2,\\d+\r\n"));
        }
    }

    static final class ClockAhead {
        @Bean
        TimeSource clock() {
            return new TimeSource(
                    InstantSource.offset(InstantSource.system(), Duration.ofMinutes(20)), System::nanoTime);
        }
    }

    @Test
    void aBlockChangesNothingForOthersOnARouteThatLimitsOnlyAddresses() {
        Client twoKeys = gateway.client().with("X-API-Key: noisy-1", "Authorization: Bearer noisy-2");
        Client oneKey = gateway.client().with("X-API-Key: noisy-1");

        assertThat(call("POST block?tenant=banned&for=1h").status()).isEqualTo(200);

        assertThat(List.of(twoKeys.status("GET /inline"), oneKey.status("GET /inline")))
                .containsOnly(200);
        assertThat(gateway.count("sluice.decisions", "route", "inline", "plan", "anonymous"))
                .isEqualTo(2);
        assertThat(oneKey.with("Authorization: Bearer banned-1").status("GET /inline"))
                .isEqualTo(429);
    }

    @Test
    void aKnownKeysFaultsAreMeteredUnderItsPlan() {
        Client client = gateway.client().with("X-API-Key: noisy-1");

        assertThat(List.of(
                        client.post("/login", "application/json", "{}").status(),
                        client.post("/login", "application/x-www-form-urlencoded", " ".repeat(70_000))
                                .status(),
                        client.post("/login", "image/png", "x").status(),
                        client.status("GET /a/;/../login")))
                .containsExactly(400, 413, 415, 400);
        assertThat(gateway.count("sluice.decisions", "outcome", "rejected", "plan", "pro"))
                .isEqualTo(4);
    }

    @Test
    void wrongGuessesAreLimitedByTheSocketsAddress() throws IOException {
        try (TestGateway own = gateway().start()) {
            IntFunction<Integer> guess = i -> own.management()
                    .from("10.0.0." + i)
                    .with("Authorization: Bearer guess" + i)
                    .status("GET /actuator/sluice/status");

            assertThat(IntStream.range(0, 12).mapToObj(guess))
                    .containsExactly(401, 401, 401, 401, 401, 401, 401, 401, 401, 401, 429, 429);
            assertThat(own.management()
                            .with("Authorization: Bearer " + TOKEN)
                            .send("GET /actuator/sluice/status")
                            .body())
                    .contains("Too many wrong tokens");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "of-the-dashboard, 403, 403, 404, 403",
        "of-support, 200, 200, 403, 403",
        "of-the-pager, 403, 403, 404, 400"
    })
    void aTokenCanDoOnlyWhatItsScopeSays(String token, int status, int export, int forget, int block) {
        Client holder = gateway.management().with("Authorization: Bearer " + token);

        assertThat(Stream.of("GET status", "GET usage.csv", "POST forget?tenant=noisy", "POST block"))
                .map(call -> holder.status(call.replaceFirst(" ", " /actuator/sluice/")))
                .containsExactly(status, export, forget, block);
    }

    @Test
    void thePassOfOneTokenBuysNoGuessesAtAnother() {
        TokenCheck check = new TokenCheck(
                Stream.of("weak", "strong")
                        .map(name -> new AdminToken(name, name, Set.of()))
                        .toList(),
                () -> 0);
        String pass = check.check("weak", null, "here").pass();
        IntStream.range(0, 10)
                .forEach(i -> assertThatThrownBy(() -> check.check("guess", pass, "here"))
                        .isInstanceOf(TokenCheck.RefusedException.class));

        assertThatThrownBy(() -> check.check("strong", pass, "here")).isInstanceOf(TokenCheck.RefusedException.class);
        assertThat(check.check("weak", pass, "here").token().name()).isEqualTo("weak");
    }

    private Reply call(String call) {
        return admin.send(call.replaceFirst(" ", " /actuator/sluice/"));
    }

    private static TestGateway gateway(String... settings) {
        return new TestGateway()
                .set(settings)
                .policy("platform.yaml", """
                        ip: {edge: 100000/d}
                        plans:
                          anonymous: {daily: 2/d}
                          pro: {daily: {limit: 3/d, by: tenant}, monthly: {limit: 1000/month, by: tenant}}
                        endpoints: {login: {match: POST /login, by: "body:username", limit: 1/d}}
                        """)
                .tenant("noisy", "pro", "noisy-1", "noisy-2")
                .tenant("banned", "pro", "banned-1")
                .route("inline", "IpRateLimit=10000/d")
                .policyRoute()
                .behindProxy()
                .set(
                        "sluice.admin.token=" + TOKEN,
                        "sluice.admin.tokens.dashboard.token=of-the-dashboard",
                        "sluice.admin.tokens.dashboard.can=forget",
                        "sluice.admin.tokens.support.token=of-support",
                        "sluice.admin.tokens.support.can=read",
                        "sluice.admin.tokens.pager.token=of-the-pager",
                        "sluice.admin.tokens.pager.can=operate",
                        "management.server.port=" + Loopback.freePort(),
                        "management.server.address=" + Loopback.HOST,
                        "management.endpoints.web.exposure.include=sluice");
    }
}
