package dev.sluice.internal.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Admission;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.queue.FairnessKey;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.waiting.Waiter;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** The way to one decision, under one chain of limits. It finds out what a plan asks for, and acquires the charges. */
final class Attempt {
    private final Decider decider;
    private final RequestLifecycle lifecycle;
    private final Engine engine;
    private final Inbound inbound;
    private final String route;
    private final LimitChain chain;
    private final boolean mayBeShed;
    private final long start;
    private Admission admission;
    private @Nullable Plan latest;
    private boolean hasAKeyOfAFile;

    Attempt(Decider decider, String route, LimitChain chain, boolean mayBeShed) {
        this.decider = decider;
        this.lifecycle = decider.lifecycle;
        this.engine = lifecycle.engine;
        this.inbound = lifecycle.inbound;
        this.route = route;
        this.chain = chain;
        this.mayBeShed = mayBeShed;
        this.start = engine.clock.nanos();
        this.admission = decider.admission(chain);
    }

    Mono<Decision> decide() {
        Request request = inbound.request();
        if (!admission.needsCaller(request)) {
            return plan(admission.blockedOrAnonymous(request, this::keyOwners));
        }
        Mono<Decision> identified = decider.identify()
                .flatMap(this::plan)
                .onErrorResume(UncountableRequestException.class, why -> {
                    List<Caller> owners = keyOwners();
                    return reject(owners.size() == 1 ? owners.get(0) : Caller.ANONYMOUS, Rejection.of(why));
                });
        return engine.exhausted.contains(request.address())
                        && inbound.isCostlyToIdentify(admission.policy(), admission.now())
                ? prepay(Caller.ANONYMOUS).switchIfEmpty(identified)
                : identified;
    }

    Mono<Decision> reject(Caller known, Rejection why) {
        return acquireNow(admission.reject(inbound.request(), known, why));
    }

    /** Has an exhausted address pay its IP limits. It gives a refusal, and is empty if the request may go on. */
    Mono<Decision> prepay(Caller known) {
        if (decider.hasPrepaid() || !engine.exhausted.contains(inbound.request().address())) {
            return Mono.empty();
        }
        Plan plan = admission.planForAddress(inbound.request(), known);
        return lifecycle.await(engine.limiter.acquire(plan.charges(), lifecycle.loop()), answer -> {
            if (answer.decide(plan) instanceof Decision.Admitted && answer instanceof Acquisition.Granted granted) {
                decider.prepaid(plan.charges(), granted);
                return null;
            }
            return keep(plan, answer, null);
        });
    }

    /** Plans under the latest policy, which may have revoked a key of its files. If that needs a body which has not been read, the earlier plan stays. */
    private Plan planAgain() {
        Plan before = requireNonNull(latest);
        decider.catchUp();
        admission = decider.admission(chain);
        Plan next = hasAKeyOfAFile && keyOwners().isEmpty()
                ? admission.reject(inbound.request(), before.caller(), Rejection.NO_KEY)
                : admission.plan(inbound.request(), admission.policy().enrol(before.caller()));
        latest = next.need().isNothing() ? inbound.complete(next) : before;
        return latest;
    }

    private List<Caller> keyOwners() {
        return inbound.keyOwners(admission.policy(), admission.now());
    }

    private Mono<Decision> plan(Caller known) {
        inbound.identified(known);
        Plan plan = admission.plan(inbound.request(), known);
        if (!plan.need().isNothing()) {
            return prepay(plan.caller())
                    .switchIfEmpty(Mono.defer(() -> lifecycle.loop().resume(inbound.read(plan.need())))
                            .then(Mono.defer(() -> plan(known))));
        }
        return Waiter.isNeededFor(plan) ? acquireInTurn(inbound.complete(plan)) : acquireNow(inbound.complete(plan));
    }

    private Mono<Decision> acquireNow(Plan plan) {
        return lifecycle.await(decider.acquire(plan.charges()), acquisition -> keep(plan, acquisition, null));
    }

    private Mono<Decision> acquireInTurn(Plan plan) {
        latest = plan;
        hasAKeyOfAFile =
                admission.policy().hasTheKeyOf(plan.caller()) && !keyOwners().isEmpty();
        Waiter waiter = new Waiter(
                        engine.queues,
                        lifecycle.loop(),
                        plan,
                        FairnessKey.of(plan.caller(), inbound.request(), admission.policy()),
                        this::planAgain,
                        decider::acquire)
                .whenItWaits(inbound::waits);
        decider.waiter = waiter;
        return lifecycle.await(
                Mono.defer(waiter::acquire), result -> keep(result.plan(), result.acquisition(), result.waited()));
    }

    private Decision keep(Plan plan, Acquisition acquisition, Waiter.@Nullable Wait waited) {
        Decision decision = acquisition.decide(plan);
        Request request = inbound.request();
        long delay = decision instanceof Decision.Admitted admitted ? admitted.delayMicros() : 0;
        List<LimitStatus> statuses = new ArrayList<>(decider.statuses);
        decision.statuses().forEach(status -> statuses.add(delay == 0 ? status : status.after(delay)));
        decider.statuses = statuses;
        engine.exhausted.note(request.address(), decision.statuses());
        if (decision instanceof Decision.Admitted) {
            decider.passed(chain, plan.caller());
        }
        DecisionEvent event = new DecisionEvent(
                route,
                chain.policyLayers(),
                request,
                plan.caller(),
                plan.charges(),
                decision,
                engine.clock.nanos() - start - (waited == null ? 0 : waited.nanos()),
                waited);
        lifecycle.hold(acquisition, event);
        decider.report(event, !mayBeShed || !(decision instanceof Decision.Admitted));
        return decision;
    }
}
