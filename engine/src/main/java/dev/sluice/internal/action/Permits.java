package dev.sluice.internal.action;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Admission;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.lifecycle.DecisionEvent;
import dev.sluice.internal.lifecycle.EndReason;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.lifecycle.RequestLifecycle;
import dev.sluice.internal.lifecycle.RequestSummary;
import dev.sluice.internal.limiter.Adjuster;
import dev.sluice.internal.limiter.SettledCharge;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.util.retry.Retry;

/** Settles and renews the permits of actions, whichever replica has given them out. Its results fail with an {@link UncountableRequestException}. */
public final class Permits {
    private static final int MAX_SETTLING = 10_000;

    /** With its pauses, these are about ten minutes. */
    private static final int MAX_RETRIES = 25;

    /** A new lease is dated so far back, since the store would move a time that is ahead of its clock. */
    private static final long CLOCK_MARGIN = 50_000;

    private static final long LEASE = TimeUnit.MICROSECONDS.convert(Quota.LEASE);

    /** A settlement. One that repeats another has changed nothing, and has no statuses. */
    public record Settled(List<LimitStatus> statuses, boolean isRepeat) {}

    /** A charge of a permit, under its limit as that is now. */
    private record Held(Charge charge, ActionPermit.Item item) {
        long chargedAt(PermitRecord.State state) {
            return item.isSlot() && state.renewedAt() != PermitRecord.NOT_RENEWED
                    ? state.renewedAt()
                    : item.chargedAt();
        }
    }

    private final Engine engine;
    private final MapStore maps;
    private final AtomicInteger settling = new AtomicInteger();

    public Permits(Engine engine, MapStore maps) {
        this.engine = engine;
        this.maps = maps;
    }

    /**
     * Replaces a permit's charges with the true costs, and frees its slots. If the store fails, the worker is told so, and this replica
     * goes on trying: the store may have marked the permit as settled, so that no other replica would make the change.
     * @param request the action as it was acquired
     *
     */
    public Mono<Settled> settle(
            ActionPermit permit,
            Request request,
            TrueCost trueCost,
            RequestLoop loop,
            Consumer<RequestSummary> atTheEnd) {
        return Mono.create(sink -> {
            List<Held> held = heldBy(permit, request);
            trueCost.check(held.stream().map(Held::charge).toList(), request.modelCall());
            if (settling.incrementAndGet() > MAX_SETTLING) {
                settling.decrementAndGet();
                throw unavailable();
            }
            String call = Long.toHexString(ThreadLocalRandom.current().nextLong());
            Sinks.One<Settled> answer = Sinks.one();
            answer.asMono().subscribe(sink::success, sink::error);
            loop.resume(Mono.defer(() -> new PermitRecord(maps, permit).settle(call)))
                    .doOnError(error -> answer.tryEmitError(unavailable()))
                    .retryWhen(Retry.backoff(MAX_RETRIES, Duration.ofSeconds(1))
                            .maxBackoff(Duration.ofSeconds(30))
                            .jitter(0)
                            .scheduler(loop.timers()))
                    .flatMap(state -> state.settledBy().equals(call)
                            ? change(permit, request, held, state, trueCost, loop)
                                    .doOnNext(atTheEnd)
                                    .map(summary -> new Settled(
                                            requireNonNull(summary.decision())
                                                    .decision()
                                                    .statuses(),
                                            false))
                            : Mono.just(new Settled(List.of(), true)))
                    .doFinally(signal -> settling.decrementAndGet())
                    .subscribe(answer::tryEmitValue, answer::tryEmitError);
        });
    }

    /** Starts the lease of a permit's slots again. A lease that has run out is not renewed, since its slots may be another's by now. */
    public Mono<Void> renew(ActionPermit permit, Request request, RequestLoop loop) {
        return Mono.defer(() -> {
                    List<Held> slots = heldBy(permit, request).stream()
                            .filter(held -> held.item().isSlot())
                            .toList();
                    return slots.isEmpty()
                            ? Mono.empty()
                            : Mono.fromFuture(
                                    renew(new PermitRecord(maps, permit), slots, loop)
                                            .toFuture(),
                                    true);
                })
                .onErrorMap(StoreException.class, error -> unavailable());
    }

    private Mono<Void> renew(PermitRecord record, List<Held> slots, RequestLoop loop) {
        return record.read().flatMap(state -> {
            long now = engine.clock.nowMicros();
            if (!state.isOpen() || slots.stream().anyMatch(slot -> now - slot.chargedAt(state) >= LEASE)) {
                throw new UncountableRequestException(
                        410,
                        state.isOpen()
                                ? "The lease has run out, so the permit holds no slot any more."
                                : "The permit has been settled.");
            }
            long next = now - CLOCK_MARGIN;
            Adjuster adjuster = engine.limiter.adjuster(loop);
            // If another call has changed the record meanwhile, that has renewed the lease or ended it.
            PermitRecord.State renewed = new PermitRecord.State(next, "");
            return record.replace(state, renewed)
                    .filter(isReplaced -> isReplaced)
                    .flatMapIterable(replaced -> slots)
                    .flatMap(slot -> adjuster.adjust(Operation.Adjust.chargingAt(slot.charge(), next))
                            .switchIfEmpty(record.replace(renewed, state).then(Mono.error(Permits::unavailable)))
                            .flatMap(taken -> adjuster.adjust(
                                    Operation.Adjust.settling(slot.charge(), slot.chargedAt(state), 1, 0))))
                    .then();
        });
    }

    private Mono<RequestSummary> change(
            ActionPermit permit,
            Request request,
            List<Held> held,
            PermitRecord.State state,
            TrueCost trueCost,
            RequestLoop loop) {
        long start = engine.clock.nanos();
        List<SettledCharge> billed = new ArrayList<>();
        List<Operation.Adjust> adjustments = new ArrayList<>();
        for (Held one : held) {
            Charge charge = one.charge();
            long cost = trueCost.of(charge, request.modelCall());
            adjustments.add(Operation.Adjust.settling(charge, one.chargedAt(state), charge.cost(), cost));
            if (charge.quota().isOnTheBill() && cost != charge.cost()) {
                billed.add(new SettledCharge(
                        charge,
                        cost - charge.cost(),
                        cost < charge.cost() ? one.chargedAt(state) : engine.clock.nowMicros()));
            }
        }
        if (trueCost.isRefund() && permit.claim() != null && !permit.items().isEmpty()) {
            Charge id = permit.claim().chargeFor(permit.caller());
            adjustments.add(Operation.Adjust.settling(id, permit.time(), id.cost(), 0));
        }
        List<Charge> charges = held.stream().map(Held::charge).toList();
        return Flux.fromIterable(adjustments)
                .flatMapSequential(adjustment -> engine.limiter
                        .adjuster(loop)
                        .adjust(adjustment)
                        .map(result -> new LimitStatus(
                                adjustment.charge(), result.readings().get(0), result.time())))
                .collectList()
                .map(statuses -> {
                    engine.queues.wake(charges);
                    DecisionEvent event = new DecisionEvent(
                            Acquiring.ROUTE,
                            LimitChain.WHOLE_POLICY.policyLayers(),
                            request,
                            permit.caller(),
                            charges,
                            new Decision.Admitted(statuses),
                            0,
                            null);
                    return engine.report(new RequestSummary(
                            EndReason.COMPLETED,
                            200,
                            List.of(event),
                            "",
                            billed,
                            null,
                            engine.clock.nanos() - start,
                            0));
                });
    }

    /** A charge whose limit is gone is left out, and so stays as it is. */
    private List<Held> heldBy(ActionPermit permit, Request request) {
        Policy policy = engine.policy();
        if (policy == null) {
            throw new UncountableRequestException(503, RequestLifecycle.NO_POLICY);
        }
        if (engine.clock.nowMicros() - permit.time() > TimeUnit.MICROSECONDS.convert(PermitRecord.VALIDITY)) {
            throw new UncountableRequestException(410, "The permit is more than a day old, and keeps its charge.");
        }
        Caller caller = policy.enrol(permit.caller());
        Map<String, ActionPermit.Item> items =
                permit.items().stream().collect(Collectors.toMap(ActionPermit.Item::limit, item -> item));
        return new Admission(
                        policy,
                        engine.interventions.get(),
                        LimitChain.WHOLE_POLICY,
                        engine.clock.now(),
                        limit -> !items.containsKey(limit.id()))
                .limits(request, caller).stream()
                        .map(limit -> {
                            ActionPermit.Item item = requireNonNull(items.get(limit.id()));
                            return new Held(
                                    new Charge(
                                            limit,
                                            Charge.of(limit, request, caller).counter(),
                                            item.cost(),
                                            item.cost(),
                                            true),
                                    item);
                        })
                        .toList();
    }

    private static UncountableRequestException unavailable() {
        return new UncountableRequestException(503, "The store does not answer. It is safe to send the permit again.");
    }
}
