package dev.sluice.internal.limiter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.admission.Target;
import dev.sluice.internal.lifecycle.EndReason;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.lifecycle.RequestSummary;
import dev.sluice.internal.policy.load.PolicyFile;
import dev.sluice.internal.queue.FairnessKey;
import dev.sluice.internal.time.VirtualLoop;
import dev.sluice.internal.waiting.WaitQueues;
import dev.sluice.internal.waiting.Waiter;
import dev.sluice.request.Caller;
import dev.sluice.testing.Charges;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.ScriptedCall;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Limits with {@code wait} and {@code pause-on}, on two replicas in simulated time. */
class WaitingTest {
    private final Map<ScriptedCall, Long> decidedAt = new LinkedHashMap<>();
    private SimulatedGateway gateway;
    private long start;
    private Duration latency = Duration.ofMillis(10);

    @Test
    void requestsGoInTheOrderInWhichTheyCameAndAHopelessOneIsRefusedAtOnce() {
        limits("pace: {by: global, limit: 10/s, burst: 9, wait: 1250ms}");
        List<ScriptedCall> calls = send(40, 0, "acme");
        runFor(5);

        assertThat(calls.subList(0, 21)).as("as NGINX with burst=20 delay=8").allMatch(call -> call.isSent);
        assertThat(calls.subList(9, 21))
                .extracting(call -> Math.round(decidedAt.get(call) / 100.0))
                .containsExactlyElementsOf(LongStream.rangeClosed(1, 12).boxed().toList());
        assertThat(calls.subList(21, 40)).noneMatch(call -> call.isSent);
        assertThat(calls.subList(22, 40)).allMatch(call -> decidedAt.get(call) < 10);
    }

    @Test
    void aWaitThatIsTooLongOrAnotherLimitRefusesAtOnceAndAWaitingRequestHoldsNothing() {
        limits(
                "slow: {by: global, limit: 1/10s, wait: 15s}",
                "daily: {by: tenant, limit: 1/d}",
                "slots: {by: tenant, in-flight: 1}");
        send(0, "acme");
        runFor(1);
        ScriptedCall waiting = send(0, "globex");
        runFor(1);
        ScriptedCall spent = send(0, "acme");
        runFor(1);

        assertThat(refusedBy(spent)).contains("daily");
        assertThat(List.of(gateway.used("daily", "globex"), gateway.used("slots", "globex")))
                .containsOnly(0L);
        ScriptedCall late = send(0, "initech");
        runFor(30);
        assertThat(decidedAt.get(waiting)).isBetween(10_000L, 10_010L);
        assertThat(refusedBy(late)).containsExactly("slow");
        assertThat(decidedAt.get(late)).as("as soon as it is at the head").isLessThan(10_020L);
    }

    @Test
    void priorityGoesFirstAndThenTheTenantThatHasHadLeast() {
        limits("pace: {by: global, limit: 1/s, wait: 1m}");
        send(20, 0, "heavy");
        runFor(5.5);
        ScriptedCall light = send(0, "light");
        ScriptedCall first = send(0, Caller.ofKey("vip", "gold", "key"), ScriptedCall.OUTPUT_CAP);
        runFor(5);

        assertThat(List.of(first, light))
                .extracting(call -> decidedAt.get(call) / 1000)
                .containsExactly(6L, 7L);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void smallCallsDoNotStarveALargeOneOnEitherReplica(int replica) {
        limits("vendor: {by: global, limit: 100/s, burst: 1000, cost: tokens, wait: 5m}");
        IntStream.range(0, 300).forEach(i -> send(0, Caller.ofKey("many", "pro", "key"), 40));
        runFor(2);
        ScriptedCall large = send(replica, Caller.ofKey("few", "pro", "key"), 890);
        runFor(11);

        assertThat(large.isSent).isTrue();
        assertThat(decidedAt.get(large)).isBetween(10_000L, 12_000L);
    }

    @Test
    void norDoTheyUnderTwoLimitsThatWait() {
        limits(
                "vendor: {by: global, limit: 100/s, burst: 1000, cost: tokens, wait: 5m}",
                "calls: {by: global, limit: 3/s, wait: 5m}");
        IntStream.range(0, 10).forEach(i -> send(0, Caller.ofKey("acme", "pro", "key"), 40));
        ScriptedCall large = send(0, Caller.ofKey("acme", "pro", "key"), 890);
        IntStream.range(0, 200).forEach(i -> send(0, Caller.ofKey("acme", "pro", "key"), 40));
        runFor(200);

        assertThat(decidedAt.keySet()).hasSize(211).allMatch(call -> call.isSent);
        assertThat(decidedAt.get(large)).isLessThan(20_000);
    }

    @ParameterizedTest
    @CsvSource({"local, 4", "closed, 0"})
    void inAnOutageAQueueKeepsItsPaceOrWaitsForTheStore(String mode, int duringIt) {
        limits("pace: {by: global, limit: 1/s, wait: 1m, on-store-failure: " + mode + "}");
        List<ScriptedCall> calls = send(10, 0, "acme");
        runFor(0.1);
        Arrays.fill(gateway.replicas.get(0).link().faults, SimulatedStore.Fault.REFUSED);
        runFor(4.4);
        assertThat(decidedAt).hasSize(1 + duringIt);

        Arrays.fill(gateway.replicas.get(0).link().faults, SimulatedStore.Fault.NONE);
        runFor(15);
        assertThat(calls).allMatch(call -> call.isSent);
    }

    @Test
    void anUnexpectedErrorFailsItsRequestAndFreesTheQueue() {
        limits("pace: {by: global, limit: 1/s, wait: 1m}");
        send(0, "acme");
        Charge charge =
                Charge.of(gateway.policy.platform().endpoints().all().get(0), send(0, "acme"), Caller.ANONYMOUS);
        Plan plan = new Plan(Plan.Need.NOTHING, Caller.ANONYMOUS, List.of(charge), List.of(), Decision.Admitted::new);
        CompletableFuture<?> broken = new Waiter(
                        engine(0).queues,
                        gateway.loop,
                        plan,
                        new FairnessKey(0, ""),
                        () -> {
                            throw new IllegalStateException();
                        },
                        charges -> engine(0).limiter.acquire(charges, gateway.loop))
                .acquire()
                .toFuture();
        ScriptedCall next = send(0, "acme");
        runFor(5);

        assertThat(broken).isCompletedExceptionally();
        assertThat(next.isSent).isTrue();
    }

    @Test
    void aCallWhoseCapIsMoreThanTheWholeLimitCanNeverFit() {
        limits("vendor: {by: global, limit: 1000/m, cost: tokens, wait: 5m}");
        ScriptedCall call = send(0, Caller.ofKey("acme", "pro", "key"), 991);
        runFor(0.1);

        assertThat(((Decision.Refused) call.decision).binding().charge().canEverFit())
                .isFalse();
    }

    @Test
    void aSlotIsHandedOnAtOnceOnItsReplicaAndSoonOnAnother() {
        limits("slots: {by: global, in-flight: 2, wait: 1m}");
        send(100, 0, "acme");
        runFor(1);
        assertThat(decidedAt).as("with slots of 10 ms").hasSize(100);

        List<ScriptedCall> busy = send(1000, 0, "acme");
        runFor(0.1);
        ScriptedCall elsewhere = send(1, "globex");
        runFor(0.5);
        assertThat(elsewhere.isSent).isTrue();
        assertThat(busy).anyMatch(call -> !call.isSent);
    }

    @Test
    void aQueueDoesNotHoldBackMoreThanItsLimitDoes() {
        limits("fast: {by: global, limit: 20000/s, burst: 2000, wait: 1m}");
        send(6000, 0, "acme");
        runFor(0.3);

        assertThat(decidedAt.keySet()).hasSize(6000).allMatch(call -> call.isSent);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "by: global, limit: 1/m",
                "by: global, in-flight: 1",
                "by: tenant, limit: 1/m",
                "by: tenant, in-flight: 1"
            })
    void fiveThousandWaitingRequestsCostTheStoreFewCalls(String fields) {
        limits("one: {" + fields + ", wait: 15m}");
        latency = Duration.ofMinutes(10);
        for (int i = 0; i < 5000; i++) {
            send(fields.contains("global") ? 1 : 2, 0, "tenant-" + i);
        }
        runFor(2);
        long before = gateway.store.calls;
        runFor(10);

        assertThat(engine(0).queues.waiting()).isGreaterThanOrEqualTo(4999);
        assertThat(gateway.store.calls - before).isLessThan(fields.equals("by: tenant, in-flight: 1") ? 2000 : 1000);
    }

    @Test
    void aClientThatLeavesSpendsNothingAndADrainAnswersTheRest() {
        limits("slow: {by: global, limit: 1/10s, wait: 1m}", "daily: {by: tenant, limit: 100/d}");
        List<ScriptedCall> calls = send(4, 0, "acme");
        runFor(1);
        calls.get(1).leave();
        assertThat(calls.get(1).ends).singleElement().returns(EndReason.CLIENT_LEFT, RequestSummary::reason);
        runFor(10);
        engine(0).queues.stop();
        ScriptedCall afterwards = send(0, "acme");
        runFor(0.1);

        assertThat(calls.get(2).isSent).isTrue();
        assertThat(List.of(calls.get(3), afterwards)).allMatch(call -> call.decision instanceof Decision.Unavailable);
        assertThat(gateway.used("daily", "acme")).isEqualTo(2);
        assertThat(engine(0).queues.waiting()).isZero();
    }

    @Test
    void aRequestIsDecidedByThePolicyAndTheBlocksOfItsTurn() {
        limits("slow: {by: global, limit: 1/m, algorithm: sliding-log, wait: 5m}");
        send(0, "acme");
        List<ScriptedCall> calls = List.of(send(0, "globex"), send(0, "initech"));
        runFor(1);
        gateway.load(platform("slow: {by: global, limit: 5/m, algorithm: sliding-log, wait: 5m}"));
        gateway.interventions = new Interventions(List.of(new Intervention(
                "b",
                Target.ofCaller(new Caller("initech", "pro", null, null), null),
                null,
                Instant.MAX,
                null,
                "test")));
        runFor(1);

        assertThat(calls)
                .extracting(call -> call.decision.getClass().getSimpleName())
                .containsExactly("Admitted", "Blocked");
    }

    @Test
    void aKeyThatIsRevokedMeanwhileIsNotServed() {
        String slow = "slow: {by: global, limit: 1/m, wait: 5m}";
        limits(slow);
        gateway.load(
                platform(slow),
                new PolicyFile(
                        "acme.yaml", MountedVolume.tenant("acme", "pro", "key").getBytes(UTF_8)));
        List<ScriptedCall> calls = send(2, 0, "acme");
        runFor(1);
        gateway.load(platform(slow));
        runFor(1);

        assertThat(calls.get(1).decision).isInstanceOf(Decision.Rejected.class);
    }

    @Test
    void aFullQueueRefusesTheLatestRequestOfTheTenantThatHasHadMost() {
        limits("slow: {by: global, in-flight: 1, wait: 15m}");
        VirtualLoop loop = gateway.loop;
        WaitQueues queues = new WaitQueues(engine(0).limiter, loop.clock()::nanos, 9);
        Charge charge =
                Charges.charge(gateway.policy.platform().endpoints().all().get(0), "", 1);
        Plan plan = new Plan(Plan.Need.NOTHING, Caller.ANONYMOUS, List.of(charge), List.of(), Decision.Admitted::new);
        List<String> refused = new ArrayList<>();
        Stream.concat(IntStream.range(0, 10).mapToObj(i -> "heavy " + i), Stream.of("light 0"))
                .forEach(name -> {
                    new Waiter(
                                    queues,
                                    loop,
                                    plan,
                                    new FairnessKey(name.startsWith("light") ? 0 : 1, name.substring(0, 5)),
                                    () -> plan,
                                    charges -> engine(0).limiter.acquire(charges, loop))
                            .acquire()
                            .filter(result -> result.acquisition() instanceof Acquisition.Denied)
                            .subscribe(result -> refused.add(name));
                    runFor(0.01);
                });

        assertThat(refused).containsExactly("heavy 9", "heavy 8");
    }

    @ParameterizedTest
    @CsvSource({"7, 7", "3600, 60", "soon, 1", "'Fri, 15 Jan 2027 12:00:20 GMT', 20"})
    void aRefusalByTheUpstreamPausesTheCounterOnEveryReplica(String retryAfter, long seconds) {
        limits("vendor: {by: global, limit: 1000/s, wait: 2m, pause-on: 429}");
        latency = Duration.ofSeconds(1);
        ScriptedCall first = send(0, "acme");
        runFor(0.1);
        for (int status : new int[] {500, 429, 429}) {
            first.lifecycle
                    .upstreamAnswered(new RequestOutcome.Response(
                            status,
                            name -> name.equals("retry-after") ? List.of(status == 429 ? retryAfter : "50") : List.of(),
                            true))
                    .subscribe();
        }
        runFor(0.1);
        List<ScriptedCall> next = List.of(send(0, "acme"), send(1, "globex"));
        runFor(70);

        assertThat(next)
                .allSatisfy(call -> assertThat(decidedAt.get(call)).isBetween(1000 * seconds, 1000 * seconds + 250));
    }

    @Test
    void aRequestInALeakyBucketHoldsNoSlot() {
        limits(
                "pace: {by: global, limit: 10/s, algorithm: leaky-bucket, queue: 9}",
                "slots: {by: global, in-flight: 2}",
                "daily: {by: tenant, limit: 50/d}");
        List<ScriptedCall> calls = send(12, 0, "acme");
        runFor(2);

        assertThat(calls.subList(0, 10)).allMatch(call -> call.isSent);
        assertThat(decidedAt.get(calls.get(9))).isBetween(900L, 910L);
        assertThat(calls.subList(10, 12))
                .allSatisfy(call -> assertThat(refusedBy(call)).containsExactly("pace"));
        assertThat(gateway.used("daily", "acme")).isEqualTo(10);

        latency = Duration.ofSeconds(5);
        calls = send(4, 0, "acme");
        runFor(0.25);
        calls.get(3).leave();
        runFor(1);
        assertThat(refusedBy(calls.get(2))).containsExactly("slots");
        assertThat(calls.get(3).ends).hasSize(1);
        assertThat(gateway.used("daily", "acme")).isEqualTo(12);
    }

    private void limits(String... limits) {
        gateway = new SimulatedGateway(new Random(1), 2, platform(limits));
        start = gateway.loop.micros();
    }

    private static String platform(String... limits) {
        return "priorities: [gold]\nplans: {anonymous: unlimited, pro: unlimited, gold: unlimited}\nendpoints:\n"
                + Stream.of(limits)
                        .map(limit -> "  " + limit.replaceFirst("\\{", "{match: /**, ") + "\n")
                        .collect(joining());
    }

    private List<ScriptedCall> send(int times, int replica, String tenant) {
        return Stream.generate(() -> send(replica, tenant)).limit(times).toList();
    }

    private ScriptedCall send(int replica, String tenant) {
        return send(replica, Caller.ofKey(tenant, "pro", "key"), ScriptedCall.OUTPUT_CAP);
    }

    private ScriptedCall send(int replica, Caller caller, int cap) {
        ScriptedCall call = new ScriptedCall(engine(replica), gateway.loop, caller, 1);
        Runnable note = () -> decidedAt.putIfAbsent(call, (gateway.loop.micros() - start) / 1000);
        call.outputCap = cap;
        call.whenEnded = note;
        return call.start(LimitChain.WHOLE_POLICY, () -> {
            note.run();
            gateway.loop.after(latency, () -> call.respond(200, ScriptedCall.usage(cap)));
        });
    }

    private Engine engine(int replica) {
        return gateway.replicas.get(replica).engine();
    }

    private void runFor(double seconds) {
        gateway.loop.runFor(Duration.ofMillis((long) (seconds * 1000)));
    }

    private static List<String> refusedBy(ScriptedCall call) {
        return ((Decision.Refused) call.decision)
                .violated().stream().map(status -> status.limit().name()).toList();
    }
}
