package dev.sluice.internal.lifecycle;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Admission;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.SplitAcquisition;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Makes a request's decisions under one policy. It finds out what a plan asks for, acquires the charges, and reports.
 *
 * <p>An address that has used up an IP limit pays its IP limits first, before a token is verified, a key is looked up or a
 * body is read. So a flood causes no more of that work than those limits allow. The payment then becomes part of the
 * request's next decision, which is still all or nothing.
 */
public final class Decider {

    private record Prepayment(List<Charge> charges, Acquisition.Granted granted) {}

    private final Policy policy;
    private final Interventions interventions;
    final List<DecisionEvent> events = new ArrayList<>(1);
    final List<LimitStatus> statuses = new ArrayList<>();
    private final RequestLifecycle lifecycle;
    private final Engine engine;
    private final Inbound inbound;
    private final RequestLoop loop;
    private final List<LimitChain> passed = new ArrayList<>(1);
    private Caller caller = Caller.ANONYMOUS;
    private @Nullable Prepayment prepaid;

    /** The admission that load shedding may yet overturn. */
    private @Nullable DecisionEvent pending;

    Decider(RequestLifecycle lifecycle, Policy policy) {
        this.lifecycle = lifecycle;
        this.engine = lifecycle.engine;
        this.inbound = lifecycle.inbound;
        this.loop = lifecycle.loop();
        this.policy = policy;
        this.interventions = engine.interventions.get();
    }

    public Policy policy() {
        return policy;
    }

    public Interventions interventions() {
        return interventions;
    }

    /** Whether the request's address has lately used up an IP limit with requests that the host app turned away. */
    public boolean isAddressTurnedAway() {
        return engine.turnedAway.contains(inbound.request().address());
    }

    /** Has an exhausted address pay ahead of work that the adapter cannot put off. It is empty unless that is refused. */
    public Mono<Decision> prepay(String route, LimitChain chain) {
        return new Attempt(route, chain, false).prepay(Caller.ANONYMOUS);
    }

    /** Charges the IP limits for a request that the host app turns away. */
    public Mono<Decision> reject(String route, LimitChain chain) {
        return new Attempt(route, chain, false)
                .reject(Caller.ANONYMOUS, Rejection.NO_KEY)
                .doOnNext(decision -> engine.turnedAway.note(inbound.request().address(), decision.statuses()));
    }

    /** The caller as the latest chain that admitted the request knew it. */
    public Caller caller() {
        return caller;
    }

    public boolean hasPassed(LimitChain chain) {
        return passed.contains(chain);
    }

    Mono<Caller> identify() {
        return Mono.defer(() -> loop.resume(inbound.identify(policy, engine.clock.now())));
    }

    /** Takes more for a stream. Before that is refused, the caller is identified again, since it may have been topped up meanwhile. */
    Mono<Acquisition> acquireMore(Charge more) {
        return engine.limiter
                .acquire(List.of(more), loop)
                .flatMap(answer -> !(answer instanceof Acquisition.Denied)
                        ? Mono.just(answer)
                        : asItIsNow(more.limit())
                                .filter(limit ->
                                        limit.quota().capacity() > more.quota().capacity())
                                .flatMap(raised -> engine.limiter.acquire(
                                        List.of(new Charge(raised, more.counter(), more.cost(), more.needed())), loop))
                                .defaultIfEmpty(answer));
    }

    /** A limit under the latest policy and numbers; empty if the caller no longer has it, or cannot be identified. */
    private Mono<Limit> asItIsNow(Limit limit) {
        Policy latest = requireNonNullElse(engine.policy(), policy);
        Instant now = engine.clock.now();
        return Mono.defer(() -> loop.resume(inbound.identify(latest, now)))
                .onErrorComplete(UncountableRequestException.class)
                .filter(again -> Objects.equals(again.tenant(), caller.tenant()))
                .flatMapIterable(again -> new Admission(
                                latest,
                                engine.interventions.get(),
                                LimitChain.WHOLE_POLICY,
                                now,
                                other -> !other.id().equals(limit.id()))
                        .limits(inbound.request(), again))
                .next();
    }

    /** Tells the listeners of a decision. One that is not final stands only once {@link #conclude} is called. */
    void report(DecisionEvent event, boolean isFinal) {
        if (event.decision() instanceof Decision.Shed) {
            pending = null;
            statuses.clear();
        }
        conclude();
        events.add(event);
        pending = event;
        engine.listeners.forEach(listener -> listener.decided(event));
        if (isFinal) {
            conclude();
        }
    }

    void conclude() {
        DecisionEvent event = pending;
        pending = null;
        if (event != null) {
            engine.listeners.forEach(listener -> listener.concluded(event));
        }
    }

    /** Ends the decisions. A request that was cut short keeps its prepayment, or one payment would buy any amount of work. */
    void finish(boolean wasCompleted) {
        conclude();
        if (wasCompleted && prepaid != null) {
            refundPrepayment().subscribe();
        }
    }

    /** Gives back a prepayment that no decision has used. */
    private Mono<Void> refundPrepayment() {
        Prepayment unused = prepaid;
        prepaid = null;
        return unused == null ? Mono.empty() : unused.granted().refund();
    }

    private boolean hasPaid(Limit limit) {
        return !events.isEmpty() && events.stream().anyMatch(event -> Charge.includes(event.charges(), limit));
    }

    /** The way to one decision, under one chain of limits. */
    final class Attempt {
        private final String route;
        private final LimitChain chain;
        private final boolean mayBeShed;
        private final Admission admission;
        private final long start = engine.clock.nanos();

        Attempt(String route, LimitChain chain, boolean mayBeShed) {
            this.route = route;
            this.chain = chain;
            this.mayBeShed = mayBeShed;
            this.admission = new Admission(policy, interventions, chain, engine.clock.now(), Decider.this::hasPaid);
        }

        Mono<Decision> decide() {
            Request request = inbound.request();
            if (!admission.needsCaller(request)) {
                return plan(admission.blockedOrAnonymous(this::keyOwners));
            }
            Mono<Decision> identified = identify()
                    .flatMap(this::plan)
                    .onErrorResume(UncountableRequestException.class, why -> {
                        List<Caller> owners = keyOwners();
                        return reject(owners.size() == 1 ? owners.get(0) : Caller.ANONYMOUS, Rejection.of(why));
                    });
            return engine.exhausted.contains(request.address()) && inbound.isCostlyToIdentify(policy, admission.now())
                    ? prepay(Caller.ANONYMOUS).switchIfEmpty(identified)
                    : identified;
        }

        Mono<Decision> reject(Caller known, Rejection why) {
            return acquire(admission.reject(inbound.request(), known, why));
        }

        /** Has an exhausted address pay its IP limits. It gives a refusal, and is empty if the request may go on. */
        Mono<Decision> prepay(Caller known) {
            if (prepaid != null || !engine.exhausted.contains(inbound.request().address())) {
                return Mono.empty();
            }
            Plan plan = admission.planForAddress(inbound.request(), known);
            return lifecycle.await(engine.limiter.acquire(plan.charges(), loop), answer -> {
                if (answer.decide(plan) instanceof Decision.Admitted && answer instanceof Acquisition.Granted granted) {
                    prepaid = new Prepayment(plan.charges(), granted);
                    return null;
                }
                return keep(plan, answer);
            });
        }

        private List<Caller> keyOwners() {
            return inbound.keyOwners(policy, admission.now());
        }

        private Mono<Decision> plan(Caller known) {
            inbound.identified(known);
            Plan plan = admission.plan(inbound.request(), known);
            return plan.need() == Plan.Need.NOTHING
                    ? acquire(plan)
                    : prepay(plan.caller())
                            .switchIfEmpty(Mono.defer(() -> loop.resume(inbound.read(plan.need())))
                                    .then(Mono.defer(() -> plan(known))));
        }

        private Mono<Decision> acquire(Plan plan) {
            return lifecycle.await(acquire(plan.charges()), acquisition -> keep(plan, acquisition));
        }

        private Mono<Acquisition> acquire(List<Charge> charges) {
            Prepayment first = prepaid;
            if (first == null) {
                return engine.limiter.acquire(charges, loop);
            }
            if (!charges.containsAll(first.charges())) {
                return refundPrepayment().then(Mono.defer(() -> acquire(charges)));
            }
            prepaid = null;
            return engine.limiter
                    .acquire(
                            charges.stream()
                                    .filter(charge -> !first.charges().contains(charge))
                                    .toList(),
                            loop)
                    .flatMap(rest -> SplitAcquisition.join(charges, List.of(first.granted(), rest)));
        }

        private Decision keep(Plan plan, Acquisition acquisition) {
            Decision decision = acquisition.decide(plan);
            Request request = inbound.request();
            long delay = decision instanceof Decision.Admitted admitted ? admitted.delayMicros() : 0;
            decision.statuses().forEach(status -> statuses.add(delay == 0 ? status : status.after(delay)));
            engine.exhausted.note(request.address(), decision.statuses());
            if (decision instanceof Decision.Admitted) {
                passed.add(chain);
                caller = plan.caller();
            }
            DecisionEvent event = new DecisionEvent(
                    route,
                    chain.policyLayers(),
                    request,
                    plan.caller(),
                    plan.charges(),
                    decision,
                    engine.clock.nanos() - start);
            lifecycle.hold(acquisition, event);
            report(event, !mayBeShed || !(decision instanceof Decision.Admitted));
            return decision;
        }
    }
}
