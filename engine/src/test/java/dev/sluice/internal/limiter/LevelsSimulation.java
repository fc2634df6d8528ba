package dev.sluice.internal.limiter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.PolicyFile;
import dev.sluice.internal.policy.load.PolicyLoader;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.internal.time.VirtualLoop;
import dev.sluice.request.Caller;
import dev.sluice.testing.ScriptedCall;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Replicas on a healthy store, whose callers bring the numbers of their tenant, their team and their key. A seed replays a run exactly. */
final class LevelsSimulation {

    private static final long LARGEST_CALL = ScriptedCall.INPUT_TOKENS + ScriptedCall.OUTPUT_CAP;
    private static final int TRAFFIC_MILLIS = 10_000;
    private static final Policy POLICY = PolicyLoader.load(
                    "test", List.of(new PolicyFile("platform.yaml", """
            plans:
              anonymous: reject
              pro:
                credit: {by: tenant, limit: 0/lifetime, cost: tokens}
                team-budget: {by: team, limit: 1_000_000/month, cost: tokens}
                key-budget: {by: key, limit: 1_000_000/month, cost: tokens}
                key-calls: {by: key, limit: 1000/lifetime}
            """.getBytes(UTF_8))))
            .orThrow();

    private record Call(Caller caller, ScriptedCall request, int output) {

        long costUnder(Limit limit) {
            return !request.isSent ? 0 : limit.cost().isMetered() ? ScriptedCall.INPUT_TOKENS + output : 1;
        }
    }

    private final VirtualLoop loop = new VirtualLoop();
    private final Random random;
    private final SimulatedStore store;
    private final List<Engine> replicas;
    private final List<Call> made = new ArrayList<>();

    /** The number of each tenant, team and key, by its name and its limit's. */
    private final Map<String, Integer> numbers = new HashMap<>();

    LevelsSimulation(long seed) {
        random = new Random(new SplittableRandom(seed).nextLong());
        store = new SimulatedStore(loop, random, seed);
        replicas = Stream.generate(this::replica).limit(1 + random.nextInt(3)).toList();
    }

    /** Runs, and checks the invariants. It gives the names of the limits that have refused a call. */
    Set<String> run() {
        times(100 + random.nextInt(300), this::send);
        times(
                random.nextInt(3),
                () -> numbers.computeIfPresent(
                        "t" + random.nextInt(2), (tenant, total) -> total + random.nextInt(2000)));
        loop.runFor(Duration.ofMillis(TRAFFIC_MILLIS).plusSeconds(5));

        Map<Counter, Long> served = new HashMap<>();
        Map<Counter, Charge> latest = new HashMap<>();
        for (Call call : made) {
            for (Limit limit : POLICY.limits(Layer.KEY, call.request(), call.caller())) {
                Charge charge = Charge.of(limit, call.request(), call.caller());
                served.merge(charge.counter(), call.costUnder(limit), Long::sum);
                latest.put(charge.counter(), charge);
            }
        }
        latest.forEach((counter, charge) -> {
            Limit limit = charge.limit();
            assertThat(store.used(charge))
                    .as("%s of %s", limit.name(), counter.tenant())
                    .isEqualTo(served.get(counter))
                    .isLessThanOrEqualTo(limit.quota().count() + (limit.holdsReserves() ? LARGEST_CALL - 1 : 0));
            assertThat(limit.holdsReserves() ? store.used(charge.upFront()) : 0)
                    .as("reserves")
                    .isZero();
        });
        return made.stream()
                .flatMap(call -> call.request().decision.statuses().stream())
                .filter(status -> status.refuses() && !status.waitsForReserves())
                .map(status -> status.limit().name())
                .collect(Collectors.toSet());
    }

    /** Of a tenant's six keys, two are in each of two teams. */
    private void send() {
        String tenant = "t" + random.nextInt(2);
        int key = random.nextInt(6);
        String team = key < 4 ? "team" + key / 2 : null;
        Caller caller = Caller.ofKey(tenant, "pro", "key" + key)
                .withTeam(team)
                .withLimits(Map.of(
                        "credit", number(tenant, 5000) + "/lifetime",
                        "team-budget", number(tenant + team, 2500) + "/month",
                        "key-budget", number(tenant + key, 2000) + "/month",
                        "key-calls", number(tenant + key + "calls", 40)));
        Call call = new Call(
                caller,
                new ScriptedCall(replicas.get(random.nextInt(replicas.size())), loop, caller, 1),
                random.nextInt(ScriptedCall.OUTPUT_CAP + 1));
        made.add(call);
        Duration latency = Duration.ofMillis(random.nextInt(3000));
        call.request()
                .start(
                        LimitChain.WHOLE_POLICY,
                        () -> loop.after(
                                latency, () -> call.request().respond(200, ScriptedCall.usage(call.output()))));
    }

    private String number(String whose, int most) {
        return numbers.computeIfAbsent(whose, unused -> random.nextInt(most)).toString();
    }

    private Engine replica() {
        TimeSource clock = loop.clock();
        MeterRegistry meters = new SimpleMeterRegistry();
        RateLimiter limiter = new DistributedRateLimiter(
                store.new Link(),
                Duration.ofMillis(250),
                new Fallback(1000, clock, FailureMode.LOCAL, 1, meters),
                clock,
                meters);
        return new Engine(() -> POLICY, () -> Interventions.NONE, limiter, List.of(), clock);
    }

    private void times(int count, Runnable event) {
        IntStream.range(0, count).forEach(i -> loop.after(Duration.ofMillis(random.nextInt(TRAFFIC_MILLIS)), event));
    }
}
