package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.client.Action;
import dev.sluice.client.Grant;
import dev.sluice.client.QuotaException;
import dev.sluice.client.Quotas;
import dev.sluice.internal.waiting.WaitQueues;
import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.Disposable;
import tools.jackson.databind.JsonNode;

/** Workers, through the admin API, the client and a host app's bean. */
@Tag("slow")
class ActionsOverHttpTest {
    @AutoClose
    static final RedisServer redis = RedisServer.started();

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .policy("platform.yaml", """
ip: {edge: 0/s}
plans:
  anonymous: reject
  pro:
    sms: {match: [POST /sms, action:sms], by: tenant, limit: 100/month}
    mails: {match: action:mail, limit: 10/d}
    exports: {match: action:export, by: tenant, in-flight: 1}
    queued: {match: action:queued, by: tenant, in-flight: 1, wait: 1m}
    tokens: {match: action:chat, by: tenant, limit: 1000/month, cost: tokens}
    budget: {match: action:chat, by: tenant, limit: 1 USD/month}
meters: {calls: {by: tenant}, sent: {match: action:sms}}
prices: {currency: USD, models: {"*": {input: 100, output: 1000}}}
""")
            .tenant("acme", "pro", "acme-key")
            .tenant("globex", "pro", "globex-key")
            .tenant("initech", "pro", "initech-key")
            .route("sms", "KeyRateLimit")
            .set(
                    "sluice.redis.url=" + redis.url(),
                    "sluice.store-timeout=5s",
                    "sluice.admin.token=all",
                    "sluice.admin.tokens.worker.token=of-the-worker",
                    "sluice.admin.tokens.worker.can=acquire",
                    "sluice.admin.tokens.pager.token=of-the-pager",
                    "sluice.admin.tokens.pager.can=operate",
                    "management.server.port=" + Loopback.freePort(),
                    "management.server.address=" + Loopback.HOST,
                    "management.endpoints.web.exposure.include=sluice")
            .start();

    private final Quotas remote = Quotas.at(gateway.management().url(), "of-the-worker");

    @Test
    void anActionSharesItsTenantsQuotaIsChargedOnceAndIsSettledOnce() {
        JsonNode first =
                call("acquire", "action=sms&tenant=acme&cost=40&id=job-7").json();
        JsonNode again =
                call("acquire", "id=job-7&cost=40&tenant=ACME&action=sms").json();
        assertThat(first.get("remaining")).hasToString("{\"sms\":60}");
        assertThat(List.of(
                        first.get("repeated").asBoolean(), again.get("repeated").asBoolean()))
                .containsExactly(false, true);
        assertThat(again.get("permit")).isEqualTo(first.get("permit"));
        assertThat(call("acquire", "action=sms&tenant=acme&cost=41&id=job-7").status())
                .isEqualTo(422);
        assertThat(gateway.client()
                        .with("X-API-Key: acme-key")
                        .send("POST /sms")
                        .remaining("sms"))
                .isEqualTo(59);

        Reply refused = call("acquire", "action=sms&api-key=acme-key&cost=60&id=job-8");
        assertThat(refused.status()).isEqualTo(429);
        assertThat(refused.remaining("sms")).isEqualTo(59);

        String permit = "permit=" + again.get("permit").asString();
        assertThat(call("settle", permit + "&cost=10")
                        .json()
                        .at("/remaining/sms")
                        .asLong())
                .isEqualTo(89);
        assertThat(call("settle", permit + "&refund=true")
                        .json()
                        .get("repeated")
                        .asBoolean())
                .isTrue();
        assertThat(call("acquire", "action=sms&api-key=acme-key&cost=60&id=job-8")
                        .json()
                        .at("/remaining/sms")
                        .asLong())
                .isEqualTo(29);
        assertThat(admin("usage.csv?tenant=acme").body())
                .containsPattern("acme,.*sent,.*,70,")
                .containsPattern("acme,.*calls,.*,1,");
        assertThat(admin("explain?action=sms&tenant=acme&cost=30")
                        .json()
                        .get("verdict")
                        .asString())
                .startsWith("Refused by sms");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
acquire | action=smss&tenant=acme                     | did you mean "sms"?
acquire | action=sms&tenant=acne                      | Unknown tenant "acne"
acquire | tenant=acme                                 | action is missing
acquire | action=sms&tenant=acme&cots=4               | did you mean "cost"?
acquire | action=sms&tenant=acme&cost=0               | expected a number from 1
acquire | action=sms&tenant=acme&cost=-1              | expected a whole number
acquire | action=sms&api-key=nobody                   | unknown, or has expired
acquire | action=sms&api-key=acme-key&tenant=globex   | leave out tenant
acquire | action=mail&tenant=acme                     | counts by key, so add key
acquire | action=mail&tenant=acme&key=other           | Unknown key id
acquire | action=sms                                  | add tenant
settle  | permit=abc                                  | expected the whole permit
renew   | cost=1                                      | Unknown argument
""")
    void aMistakeIsA400ThatNamesIt(String command, String form, String message) {
        Reply reply = call(command, form);

        assertThat(reply.json().path("detail").asString("")).contains(message).doesNotContain("--");
        assertThat(reply.status()).isEqualTo(400);
    }

    @Test
    void onlyTheScopeAcquireWorksAndItCanDoNothingElse() {
        assertThat(Stream.of("of-the-pager", "all")
                        .map(token -> gateway.management()
                                .with("Authorization: Bearer " + token)
                                .status("POST /actuator/sluice/acquire?action=mail&api-key=acme-key")))
                .containsExactly(403, 200);
        assertThat(worker().status("GET /actuator/sluice/usage")).isEqualTo(403);
        assertThat(worker().status("GET /actuator/sluice/acquire?action=sms&tenant=acme"))
                .isEqualTo(405);
    }

    @ParameterizedTest
    @ValueSource(strings = {"globex", "initech"})
    void theClientAndTheBeanLeaseSlotsAndSettleTokens(String tenant) {
        Quotas quotas = tenant.equals("globex") ? remote : gateway.bean(Quotas.class);
        Action export = Action.named("export").tenant(tenant).cost(5);
        Grant slot = quotas.acquire(export).block();
        assertThat(slot.leaseSeconds()).isEqualTo(25);
        quotas.renew(slot.permit()).then(quotas.renew(slot.permit())).block();
        assertThatThrownBy(() -> quotas.acquire(export).block())
                .isInstanceOfSatisfying(
                        QuotaException.class,
                        refusal -> assertThat(refusal)
                                .returns(429, QuotaException::status)
                                .returns(Duration.ofSeconds(1), QuotaException::retryAfter));
        assertThat(quotas.settle(slot.permit()).block().remaining()).containsEntry("exports", BigDecimal.ONE);
        assertThatThrownBy(() -> quotas.renew(slot.permit()).block()).hasMessage("The permit has been settled.");

        Grant chat = quotas.acquire(
                        Action.named("chat").tenant(tenant).tokens(100, 500).with("model", "big"))
                .block();
        assertThat(chat.remaining()).hasToString("{tokens=400, budget=0.49}");
        assertThatThrownBy(() -> quotas.settle(chat.permit(), 5).block()).hasMessageContaining("need input-tokens");
        assertThat(quotas.settleTokens(chat.permit(), 100, 20).block().remaining())
                .hasToString("{tokens=880, budget=0.97}");
    }

    @Test
    void anActionWaitsUntilAnotherIsSettled() {
        Action queued = Action.named("queued").tenant("acme");
        Grant first = remote.acquire(queued).block();
        Disposable leaving = remote.acquire(queued).subscribe();
        CompletableFuture<Grant> second = remote.acquire(queued.id("second")).toFuture();
        WaitQueues queues = gateway.bean(WaitQueues.class);
        await().until(() -> queues.waiting() == 2);
        leaving.dispose();
        await().until(() -> queues.waiting() == 1);
        remote.refund(first.permit()).block();

        assertThat(second.join().repeated()).isFalse();
        assertThat(remote.acquire(queued.id("second")).block().repeated())
                .as("without a wait")
                .isTrue();
    }

    @Test
    void aRefundFreesTheIdAndARepeatOfSettledWorkHoldsNoSlot() {
        Action job = Action.named("sms").tenant("initech").cost(5).id("retried");
        remote.refund(remote.acquire(job).block().permit()).block();
        assertThat(remote.acquire(job).block())
                .returns(false, Grant::repeated)
                .extracting(Grant::remaining)
                .hasToString("{sms=95}");

        Action export = Action.named("export").tenant("acme").id("done");
        Grant first = remote.acquire(export).block();
        assertThat(remote.acquire(export).block().leaseSeconds()).isEqualTo(25);
        assertThat(remote.settle(first.permit()).block().remaining()).containsEntry("exports", BigDecimal.ONE);
        assertThat(remote.acquire(export).block())
                .returns(true, Grant::repeated)
                .returns(null, Grant::leaseSeconds);
    }

    @Test
    void aTenantWithoutAFileIsKnownOnceItHasBeenSeen() {
        assertThat(call("acquire", "action=sms&tenant=new&plan=pro&cost=3").status())
                .isEqualTo(200);
        assertThat(call("acquire", "action=sms&tenant=new&cost=3")
                        .json()
                        .at("/remaining/sms")
                        .asLong())
                .isEqualTo(94);
    }

    private static Client worker() {
        return gateway.management().with("Authorization: Bearer of-the-worker");
    }

    private static Reply call(String command, String form) {
        return worker().post("/actuator/sluice/" + command, "application/x-www-form-urlencoded", form);
    }

    private static Reply admin(String command) {
        return gateway.management().with("Authorization: Bearer all").send("GET /actuator/sluice/" + command);
    }
}
