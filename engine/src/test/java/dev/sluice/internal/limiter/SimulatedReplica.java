package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.billing.Billing;
import dev.sluice.internal.billing.BillingJobs;
import dev.sluice.internal.billing.DirectoryWriter;
import dev.sluice.internal.billing.QuotaWatch;
import dev.sluice.internal.billing.TenantDirectory;
import dev.sluice.internal.events.Events;
import dev.sluice.internal.events.Outbox;
import dev.sluice.internal.events.Receiver;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.internal.time.VirtualLoop;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** A gateway with all that bills are made by, on a simulation's loop. */
final class SimulatedReplica {
    final SimulatedStore.Link link;
    final Outbox outbox;
    final DistributedRateLimiter limiter;
    final Engine engine;
    final Billing billing;
    long killedAt = Long.MAX_VALUE;

    private final VirtualLoop loop;

    SimulatedReplica(
            SimulatedStore store, VirtualLoop loop, Policy policy, Receiver receiver, Consumer<String> eventLog) {
        this.loop = loop;
        TimeSource clock = loop.clock();
        MeterRegistry meters = new SimpleMeterRegistry();
        CountedLog log = new CountedLog(loop);
        link = store.new Link();
        limiter = new DistributedRateLimiter(
                link, Duration.ofMillis(250), new Fallback(1000, clock, FailureMode.LOCAL, 1, meters), clock, meters);
        DirectoryWriter directory = new DirectoryWriter(
                new TenantDirectory(link.maps(), clock::now, Schedulers.immediate()),
                limiter.losses(),
                () -> policy,
                clock,
                log);
        this.outbox = new Outbox(link.maps(), receiver, clock::now, log, meters, Schedulers.immediate());
        Events events = new Events(meters, outbox, eventLog);
        QuotaWatch watch = new QuotaWatch(limiter, link.maps(), clock, events, Schedulers.immediate());
        billing = new Billing(directory, limiter, link.documents(), () -> policy, List::of, clock);
        engine = new Engine(() -> policy, () -> Interventions.NONE, limiter, List.of(directory, watch), clock);
        BillingJobs jobs = new BillingJobs(billing, events, Duration.ofSeconds(10));
        repeat(1000, limiter::upkeep);
        repeat(1000, jobs::round);
        repeat(500, () -> directory.write().onErrorComplete(StoreException.class));
        repeat(500, watch::look);
        repeat(1000, outbox::deliver);
    }

    boolean isAlive() {
        return killedAt == Long.MAX_VALUE;
    }

    /** Nothing of it reaches the store any more, except what is on its way. */
    void kill() {
        killedAt = loop.micros();
        Arrays.fill(link.faults, SimulatedStore.Fault.REFUSED);
    }

    private void repeat(int pauseMillis, Supplier<Mono<Void>> task) {
        Runnable again = () -> repeat(pauseMillis, task);
        loop.after(Duration.ofMillis(pauseMillis), () -> {
            if (isAlive()) {
                task.get()
                        .subscribe(
                                null,
                                error -> loop.execute(() -> {
                                    throw new AssertionError("A background task has failed", error);
                                }),
                                again);
            }
        });
    }
}
