package dev.sluice.internal.limiter;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.limiter.SimulatedStore.Fault;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.internal.time.VirtualLoop;
import dev.sluice.testing.Charges;
import dev.sluice.testing.ScriptedCall;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;

/**
 * Replicas with the real lifecycle and limiter, on one thread and a simulated store. A seed chooses the limits, the traffic
 * and the faults, so it replays a run exactly.
 */
final class LimiterSimulation {

    private static final List<String> TENANTS = List.of("acme", "globex", "initech");

    /** Its counters are reset, which takes usage off them. */
    private static final String RESET_TENANT = "initech";

    private static final int SLOTS = 3;
    private static final int EDGE_RATE = 2;
    private static final int TRAFFIC_MILLIS = 20_000;

    /** One request, and what its upstream answered while it still ran. */
    private static final class Call {
        ScriptedCall request;
        String tenant;
        int status;
        int outputTokens;
        int host;
        long sentAt;
        long endedAt = Long.MAX_VALUE;

        boolean isAdmitted() {
            return request.ends.get(0).decision() != null
                    && request.ends.get(0).decision().decision() instanceof Decision.Admitted;
        }

        long tokens() {
            return !request.isSent || status >= 500 ? 0 : ScriptedCall.INPUT_TOKENS + outputTokens;
        }
    }

    private record Replica(SimulatedStore.Link link, DistributedRateLimiter limiter, Engine engine) {}

    private final VirtualLoop loop = new VirtualLoop();
    private final Random random;
    final SimulatedStore store;
    private final boolean hasFaults;

    /** Into how many shares a replica divides a limit in an outage. */
    private final int shares;

    private final Limit calls;
    private final Limit tokens;
    private final Limit slots = Charges.limit(Layer.KEY, "in-flight=" + SLOTS + " by=tenant name=slots");
    /** It refills too slowly to matter, and takes its charges up front. */
    private final Limit bucket = Charges.limit(Layer.KEY, "1/366d burst=1000000 by=tenant name=bucket");

    private final LimitChain chain;
    private final List<Replica> serving = new ArrayList<>();
    private final List<Replica> all = new ArrayList<>();
    private final List<Call> made = new ArrayList<>();
    private final Map<String, Integer> running = new HashMap<>();
    private long maxRunning;
    private int hosts = 10;
    private boolean hasFailed;

    LimiterSimulation(long seed) {
        random = new Random(new SplittableRandom(seed).nextLong());
        store = new SimulatedStore(loop, random, seed);
        hasFaults = random.nextInt(5) > 0;
        shares = 1 + random.nextInt(2);
        calls = Charges.limit(Layer.KEY, (5 + random.nextInt(40)) + "/month by=tenant name=calls refund-on=5xx");
        tokens = Charges.limit(
                Layer.KEY,
                "1_000_000/d by=tenant name=tokens cost=tokens algorithm="
                        + pick(List.of("fixed-window", "sliding-window")));
        chain = LimitChain.of(
                Set.of(), List.of(Charges.limit(EDGE_RATE + "/s name=edge"), bucket, calls, tokens, slots));
        IntStream.range(0, 1 + random.nextInt(3)).forEach(i -> serving.add(startReplica()));
    }

    /** Runs, and checks the invariants. It gives each request's outcome. */
    List<String> run() {
        times(50 + random.nextInt(150), () -> send(pick(serving), pick(TENANTS), random.nextInt(3), true));
        times(random.nextInt(3), () -> serving.set(random.nextInt(serving.size()), startReplica()));
        times(
                random.nextInt(3),
                () -> pick(serving)
                        .limiter()
                        .reset(chargeOf(calls, RESET_TENANT))
                        .onErrorComplete()
                        .subscribe());
        times(hasFaults ? 1 + random.nextInt(6) : 0, this::breakLinks);
        for (int millis = 0; millis < TRAFFIC_MILLIS; millis += 250) {
            loop.runFor(Duration.ofMillis(250));
            TENANTS.forEach(this::checkTheSlots);
        }
        loop.runFor(Duration.ofSeconds(hasFaults ? 75 : 35));

        assertThat(made).as("requests that ended once").allMatch(call -> call.request.ends.size() == 1);
        assertThat(all)
                .as("replicas that owe nothing")
                .allMatch(replica -> replica.limiter().owesNothing());
        assertThat(maxRunning).as("requests in flight").isLessThanOrEqualTo(bound(SLOTS, all.size()));
        checkTheRateOfEachAddress();
        TENANTS.forEach(this::checkTheBill);

        checkThatWhatIsLeftCanBeSpent(pick(serving));
        return made.stream()
                .map(call -> call.request.ends.get(0))
                .map(end -> end.status() + " " + end.nanos())
                .toList();
    }

    /** The documented bound. A limit that the store is never told of can be spent once more by each replica that fell back. */
    private long bound(long limit, int others) {
        return limit + (hasFaults ? others * Division.up(limit, shares) : 0);
    }

    /** Between any two of its requests, an address has had no more than a bucket gives. */
    private void checkTheRateOfEachAddress() {
        made.stream()
                .filter(call -> call.request.isSent)
                .collect(groupingBy(call -> call.host))
                .values()
                .forEach(ofHost -> {
                    long[] times = ofHost.stream()
                            .mapToLong(call -> call.sentAt)
                            .sorted()
                            .toArray();
                    for (int last = 0; last < times.length; last++) {
                        for (int first = 0; first < last; first++) {
                            long micros = times[last] - times[first] + (hasFaults ? 1_000_000 : 10_000);
                            assertThat(last - first + 1L)
                                    .as("requests of one address")
                                    .isLessThanOrEqualTo(bound(EDGE_RATE + EDGE_RATE * micros / 1_000_000, all.size()));
                        }
                    }
                });
    }

    /** A slot comes back when its request ends, long before its lease would. */
    private void checkTheSlots(String tenant) {
        long lately = loop.micros() - 20_000;
        if (!hasFailed) {
            assertThat(store.used(chargeOf(slots, tenant)))
                    .as("slots of " + tenant)
                    .isLessThanOrEqualTo(made.stream()
                            .filter(call -> call.tenant.equals(tenant) && call.endedAt > lately)
                            .count());
        }
    }

    private void checkTheBill(String tenant) {
        List<Call> admitted = made.stream()
                .filter(call -> call.tenant.equals(tenant) && call.isAdmitted())
                .toList();
        assertThat(store.used(chargeOf(slots, tenant))).as("slots of " + tenant).isZero();
        assertThat(store.used(chargeOf(tokens, tenant)))
                .as("tokens of " + tenant)
                .isEqualTo(admitted.stream().mapToLong(Call::tokens).sum());
        assertThat(store.used(chargeOf(bucket, tenant)))
                .as("the bucket of " + tenant)
                .isEqualTo(admitted.size());
        if (!tenant.equals(RESET_TENANT)) {
            long kept = admitted.stream().filter(call -> call.status < 500).count();
            assertThat(store.used(chargeOf(calls, tenant)))
                    .as("calls of " + tenant)
                    .isEqualTo(kept);
            assertThat(kept)
                    .as("calls that " + tenant + " got")
                    // The calls that are on their way to the store when a replica falls back each take a slot.
                    .isLessThanOrEqualTo(bound(calls.quota().count(), all.size() - 1) + (hasFaults ? SLOTS : 0));
        }
    }

    /** With the store back, a tenant gets in if it has quota left. In a further outage it gets exactly the rest. */
    private void checkThatWhatIsLeftCanBeSpent(Replica replica) {
        Map<String, Long> left = new HashMap<>();
        for (String tenant : TENANTS) {
            long before = Math.max(0, calls.quota().count() - store.used(chargeOf(calls, tenant)));
            assertThat(isAdmitted(replica, tenant))
                    .as(tenant + " with " + before + " left")
                    .isEqualTo(before > 0);
            left.put(tenant, Math.max(0, before - 1));
        }
        Arrays.fill(replica.link().faults, Fault.REFUSED);
        for (String tenant : TENANTS) {
            assertThat(Stream.generate(() -> isAdmitted(replica, tenant))
                            .limit(100)
                            .takeWhile(admitted -> admitted)
                            .count())
                    .as("what " + tenant + " gets in a further outage")
                    .isEqualTo(Division.up(left.get(tenant), shares));
        }
    }

    private boolean isAdmitted(Replica replica, String tenant) {
        Call call = send(replica, tenant, hosts++, false);
        loop.runFor(Duration.ofMillis(50));
        return call.isAdmitted();
    }

    private Call send(Replica replica, String tenant, int host, boolean isRandom) {
        Call call = new Call();
        call.tenant = tenant;
        call.host = host;
        call.request = new ScriptedCall(replica.engine(), loop, tenant, host);
        call.request.whenEnded = () -> call.endedAt = loop.micros();
        made.add(call);
        Disposable place = Disposables.single();
        Runnable free = () -> {
            if (call.request.isSent && !place.isDisposed()) {
                place.dispose();
                running.merge(tenant, -1, Integer::sum);
            }
        };
        Duration latency = Duration.ofMillis(!isRandom ? 1 : random.nextInt(30) == 0 ? 30_000 : random.nextInt(500));
        call.request.start(chain, () -> {
            call.sentAt = loop.micros();
            maxRunning = Math.max(maxRunning, running.merge(tenant, 1, Integer::sum));
            loop.after(latency, () -> {
                if (!call.request.isCancelled()) {
                    call.status = isRandom && random.nextInt(4) == 0 ? 500 : 200;
                    call.outputTokens = random.nextInt(2 * ScriptedCall.OUTPUT_CAP);
                    free.run();
                    call.request.respond(call.status, ScriptedCall.usage(call.outputTokens));
                }
            });
        });
        if (isRandom && random.nextInt(8) == 0) {
            loop.after(Duration.of(random.nextInt(random.nextBoolean() ? 2000 : 400_000), ChronoUnit.MICROS), () -> {
                if (call.status == 0) {
                    free.run();
                    call.request.leave();
                }
            });
        }
        return call;
    }

    /** Gives one shard or both a fault for a while, for one replica or for all. */
    private void breakLinks() {
        hasFailed = true;
        Fault fault = pick(List.of(Fault.values()).subList(1, Fault.values().length));
        List<Replica> hit = random.nextBoolean() ? List.copyOf(all) : List.of(pick(serving));
        int from = random.nextInt(2);
        int to = random.nextBoolean() ? 2 : from + 1;
        hit.forEach(replica -> Arrays.fill(replica.link().faults, from, to, fault));
        loop.after(
                Duration.ofMillis(random.nextInt(6000)),
                () -> hit.forEach(replica -> Arrays.fill(replica.link().faults, from, to, Fault.NONE)));
    }

    /** A replica that is replaced takes no more requests, and drains. */
    private Replica startReplica() {
        TimeSource clock = loop.clock();
        MeterRegistry meters = new SimpleMeterRegistry();
        SimulatedStore.Link link = store.new Link();
        DistributedRateLimiter limiter = new DistributedRateLimiter(
                link,
                Duration.ofMillis(250),
                new Fallback(1000, clock, FailureMode.LOCAL, shares, meters),
                clock,
                meters);
        Flux.interval(Duration.ofMillis(random.nextInt(1000)), Duration.ofSeconds(1), loop)
                .subscribe(tick -> limiter.upkeep().subscribe());
        Replica replica =
                new Replica(link, limiter, new Engine(null, () -> Interventions.NONE, limiter, List.of(), clock));
        all.add(replica);
        return replica;
    }

    private void times(int count, Runnable event) {
        IntStream.range(0, count).forEach(i -> loop.after(Duration.ofMillis(random.nextInt(TRAFFIC_MILLIS)), event));
    }

    private static Charge chargeOf(Limit limit, String tenant) {
        return new Charge(limit, Counter.of(limit, tenant, List.of("tenant", tenant)), 1);
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** Runs so many seeds from the first on, and names the one that fails. */
    static void runSeeds(long first, int count) {
        LongStream.range(first, first + count)
                .forEach(seed -> assertThatCode(() -> new LimiterSimulation(seed).run())
                        .as("-Dseed=" + seed)
                        .doesNotThrowAnyException());
    }
}
