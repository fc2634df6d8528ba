package dev.sluice.internal.lifecycle;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Admission;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.SplitAcquisition;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.internal.waiting.Waiter;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Makes a request's decisions under one policy, each in an {@link Attempt}, and reports them.
 *
 * <p>An address that has used up an IP limit pays its IP limits first, before a token is verified, a key is looked up or a
 * body is read. So a flood causes no more of that work than those limits allow. The payment then becomes part of the
 * request's next decision, which is still all or nothing.
 */
public final class Decider {

    private record Prepayment(List<Charge> charges, Acquisition.Granted granted) {}

    private Policy policy;
    private Interventions interventions;
    final List<DecisionEvent> events = new ArrayList<>(1);
    /** It is replaced and never changed, since the response's head may be written on another thread. */
    volatile List<LimitStatus> statuses = List.of();

    final RequestLifecycle lifecycle;
    private final Engine engine;
    private final Inbound inbound;
    private final RequestLoop loop;
    private final List<LimitChain> passed = new ArrayList<>(1);
    private Caller caller = Caller.ANONYMOUS;
    private @Nullable Prepayment prepaid;

    /** The waiter of the latest decision that could wait. */
    @Nullable
    Waiter waiter;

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
        return new Attempt(this, route, chain, false).prepay(Caller.ANONYMOUS);
    }

    /** Charges the IP limits for a request that the host app turns away. */
    public Mono<Decision> reject(String route, LimitChain chain) {
        return new Attempt(this, route, chain, false)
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
                                .flatMap(raised -> engine.limiter.acquire(List.of(more.under(raised)), loop))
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
            statuses = List.of();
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

    /** The rules of a chain as they are now. */
    Admission admission(LimitChain chain) {
        return new Admission(policy, interventions, chain, engine.clock.now(), this::hasPaid);
    }

    /** Goes over to the latest policy, blocks and overrides. A request that has waited is decided by those. */
    void catchUp() {
        policy = requireNonNullElse(engine.policy(), policy);
        interventions = engine.interventions.get();
    }

    boolean hasPrepaid() {
        return prepaid != null;
    }

    void prepaid(List<Charge> charges, Acquisition.Granted granted) {
        prepaid = new Prepayment(charges, granted);
    }

    /** Acquires charges, of which some may have been prepaid. */
    Mono<Acquisition> acquire(List<Charge> charges) {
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

    void passed(LimitChain chain, Caller known) {
        passed.add(chain);
        caller = known;
    }

    private boolean hasPaid(Limit limit) {
        return !events.isEmpty() && events.stream().anyMatch(event -> Charge.includes(event.charges(), limit));
    }
}
