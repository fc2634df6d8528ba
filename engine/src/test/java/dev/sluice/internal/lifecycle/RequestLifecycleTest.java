package dev.sluice.internal.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.limiter.LocalRateLimiter;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.shedding.ConcurrencyLimiter;
import dev.sluice.internal.shedding.SheddingSettings;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.time.VirtualLoop;
import dev.sluice.testing.Charges;
import dev.sluice.testing.ScriptedCall;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class RequestLifecycleTest {

    private static final Limit TOKENS =
            Charges.limit(Layer.KEY, "1000/d by=tenant name=tokens cost=tokens algorithm=fixed-window");
    private static final Limit SLOTS = Charges.limit(Layer.KEY, "in-flight=1 by=tenant name=slots");
    private static final Limit EDGE = Charges.limit("2/m name=edge");
    private static final LimitChain CHAIN = LimitChain.of(Set.of(), List.of(TOKENS, SLOTS));

    private final VirtualLoop loop = new VirtualLoop();
    private final MemoryStore store = new MemoryStore(new HashMap<>(), loop::micros);
    private final LocalRateLimiter local = new LocalRateLimiter(store);

    /** It answers after a millisecond. */
    private final RateLimiter limiter = (RateLimiter) Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {RateLimiter.class},
            (self, method, arguments) ->
                    ((Mono<?>) method.invoke(local, arguments)).delayElement(Duration.ofMillis(1), loop));

    private final Engine engine = new Engine(null, () -> Interventions.NONE, limiter, List.of(), loop.clock());

    @Test
    void aRequestEndsOnceWithItsFirstReason() {
        ScriptedCall call = decided(CHAIN);

        call.respond(200, ScriptedCall.usage(7));
        call.leave();
        call.lifecycle.end(EndReason.SHUTDOWN);

        assertThat(call.ends)
                .singleElement()
                .returns(EndReason.COMPLETED, RequestSummary::reason)
                .returns(200, RequestSummary::status);
        assertThat(List.of(used(TOKENS), used(SLOTS))).containsExactly(17L, 0L);
    }

    @Test
    void whatTheStoreGrantsAfterTheClientHasLeftIsGivenBack() {
        ScriptedCall call = new ScriptedCall(engine, loop, "acme", 1).start(CHAIN, () -> {});

        call.leave();
        assertThat(call.ends).isEmpty();
        assertThat(used(SLOTS)).isOne();
        loop.runFor(Duration.ofSeconds(1));

        assertThat(call.isSent).isFalse();
        assertThat(call.ends).singleElement().returns(EndReason.CLIENT_LEFT, RequestSummary::reason);
        assertThat(List.of(used(TOKENS), used(SLOTS))).containsOnly(0L);
        assertThat(engine.outlivingClients()).isEmpty();
    }

    @Test
    void aResponseThatWasNeverSeenKeepsItsReserve() {
        ScriptedCall call = decided(CHAIN);

        call.upstreamStatus = 200;
        call.lifecycle.completed();

        assertThat(used(TOKENS)).isEqualTo(ScriptedCall.INPUT_TOKENS + ScriptedCall.OUTPUT_CAP);
    }

    @Test
    void workThatOutlivesItsClientKeepsItsSlotAndIsCharged() {
        ScriptedCall call = decided(CHAIN);
        call.lifecycle.outliveClient(Mono.never());

        call.leave();
        loop.runFor(Duration.ofMinutes(5));
        assertThat(used(SLOTS)).isOne();
        assertThat(engine.outlivingClients()).containsExactly(call.lifecycle);
        call.respond(200, ScriptedCall.usage(7));

        assertThat(call.ends)
                .singleElement()
                .returns(EndReason.CLIENT_LEFT, RequestSummary::reason)
                .returns(0, RequestSummary::status);
        assertThat(List.of(used(TOKENS), used(SLOTS))).containsExactly(17L, 0L);
        assertThat(engine.outlivingClients()).isEmpty();
    }

    @Test
    void aShutdownEndsEvenThat() {
        ScriptedCall call = decided(CHAIN);
        call.lifecycle.outliveClient(Mono.never());
        call.leave();

        call.lifecycle.end(EndReason.SHUTDOWN);

        assertThat(call.isCancelled()).isTrue();
        assertThat(List.of(used(TOKENS), used(SLOTS))).containsExactly((long) ScriptedCall.INPUT_TOKENS, 0L);
    }

    @Test
    void anAddressThatHasRunOutIsNotIdentifiedUntilItHasPaid() {
        LimitChain chain = LimitChain.of(Set.of(), List.of(EDGE, Charges.limit(Layer.KEY, "3/d by=tenant")));

        assertThat(Stream.generate(() -> decided(chain).identifications).limit(4))
                .containsExactly(1, 1, 0, 0);

        loop.runFor(Duration.ofSeconds(30));
        ScriptedCall paid = decided(chain);
        assertThat(paid.isSent).isTrue();
        assertThat(paid.decision.statuses())
                .extracting(status -> status.reading().remaining())
                .containsExactly(0L, 0L);

        loop.runFor(Duration.ofSeconds(30));
        assertThat(decided(chain).decision.statuses())
                .as("the tenant's refusal spends nothing of the address")
                .extracting(status -> status.reading().remaining())
                .containsExactly(1L, 0L);
    }

    @Test
    void anAddressThatHangsUpGetsNoPrepaymentBack() {
        LimitChain chain = LimitChain.of(Set.of(), List.of(EDGE));
        Stream.of(1, 2).forEach(i -> decided(chain));
        loop.runFor(Duration.ofSeconds(31));
        ScriptedCall first = new ScriptedCall(engine, loop, "acme", 1);
        first.lifecycle.decider().prepay("route", chain).subscribe();
        loop.runFor(Duration.ofMillis(10));
        first.leave();
        loop.runFor(Duration.ofMillis(10));

        assertThat(decided(chain).isSent).isFalse();
    }

    @Test
    void aSuccessThatBreaksBeforeItsFirstPartPaysForItsInput() {
        ScriptedCall call = decided(CHAIN);
        call.upstreamStatus = 200;
        call.lifecycle
                .usage()
                .read(Flux.error(new IOException()), -1, false, null)
                .onErrorComplete()
                .subscribe();
        call.lifecycle.failed(false);
        call.respond(502, null);

        assertThat(used(TOKENS)).isEqualTo(ScriptedCall.INPUT_TOKENS);
    }

    @Test
    void aDecisionAfterTheEndIsGivenBackAndNotReportedAgain() {
        ScriptedCall call = new ScriptedCall(engine, loop, "acme", 1);
        call.lifecycle.completed();
        call.lifecycle.decide("route", CHAIN, false).subscribe();
        loop.runFor(Duration.ofSeconds(1));

        assertThat(call.ends).hasSize(1);
        assertThat(used(SLOTS)).isZero();
    }

    @Test
    void aSlotThatIsTakenAfterARefundIsFreedToo() {
        ScriptedCall call = decided(LimitChain.of(Set.of(), List.of(TOKENS)));
        call.lifecycle.refund();
        call.start(LimitChain.of(Set.of(), List.of(SLOTS)), () -> {});
        loop.runFor(Duration.ofMinutes(1));
        assertThat(used(SLOTS)).isOne();

        call.respond(200, ScriptedCall.usage(7));
        assertThat(List.of(used(TOKENS), used(SLOTS))).containsOnly(0L);
    }

    @Test
    void aRequestThatIsShedSpendsNothing() {
        ConcurrencyLimiter gate = new ConcurrencyLimiter("api", loop.micros(), time -> time, change -> {});
        gate.configure(new SheddingSettings(1, 1, Duration.ofMillis(500), false));
        gate.tryEnter(loop.micros());
        ScriptedCall call = decided(CHAIN);

        CompletableFuture<Decision> shed =
                call.lifecycle.enter("route", gate, () -> {}).toFuture();
        loop.runFor(Duration.ofSeconds(1));

        assertThat(shed).isCompletedWithValue(new Decision.Shed());
        assertThat(List.of(used(TOKENS), used(SLOTS))).containsOnly(0L);
    }

    private ScriptedCall decided(LimitChain chain) {
        ScriptedCall call = new ScriptedCall(engine, loop, "acme", 1).start(chain, () -> {});
        loop.runFor(Duration.ofMillis(10));
        return call;
    }

    private long used(Limit limit) {
        Charge charge = new Charge(limit, Counter.of(limit, "acme", List.of("tenant", "acme")), 1);
        return store.runNow(new Operation.Inspect(charge, false)).used();
    }
}
