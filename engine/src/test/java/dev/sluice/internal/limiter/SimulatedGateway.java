package dev.sluice.internal.limiter;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.action.Permits;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.policy.FailureMode;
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
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;

/** Replicas with one policy on a simulated store, without their bills. */
final class SimulatedGateway {
    record Replica(SimulatedStore.Link link, DistributedRateLimiter limiter, Engine engine, Permits permits) {}

    final VirtualLoop loop = new VirtualLoop();
    final SimulatedStore store;
    final List<Replica> replicas;
    Policy policy;
    Interventions interventions = Interventions.NONE;

    SimulatedGateway(Random random, int count, String platform) {
        store = new SimulatedStore(loop, random);
        load(platform);
        replicas = Stream.generate(this::start).limit(count).toList();
    }

    void load(String platform, PolicyFile... tenants) {
        policy = PolicyLoader.load(
                        "policies",
                        Stream.concat(
                                        Stream.of(new PolicyFile("platform.yaml", platform.getBytes(UTF_8))),
                                        Stream.of(tenants))
                                .toList())
                .orThrow();
    }

    /** What the store has of a tenant's counter under the limit of this name. */
    long used(String name, String tenant) {
        ScriptedCall call = new ScriptedCall(replicas.get(0).engine(), loop, tenant, 1);
        Limit limit = policy.allLimits()
                .filter(one -> one.name().equals(name))
                .findAny()
                .orElseThrow();
        return store.used(Charge.of(limit, call, Caller.ofKey(tenant, "pro", "key")));
    }

    private Replica start() {
        TimeSource clock = loop.clock();
        MeterRegistry meters = new SimpleMeterRegistry();
        SimulatedStore.Link link = store.new Link();
        DistributedRateLimiter limiter = new DistributedRateLimiter(
                link, Duration.ofMillis(250), new Fallback(1000, clock, FailureMode.LOCAL, 1, meters), clock, meters);
        Flux.interval(Duration.ofSeconds(1), loop)
                .subscribe(tick -> limiter.upkeep().subscribe());
        Engine engine = new Engine(() -> policy, () -> interventions, limiter, List.of(), clock);
        return new Replica(link, limiter, engine, new Permits(engine, link.maps()));
    }
}
