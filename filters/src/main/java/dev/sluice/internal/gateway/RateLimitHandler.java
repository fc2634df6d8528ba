package dev.sluice.internal.gateway;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.gateway.Planner.Planned;
import dev.sluice.internal.identity.ClientAddresses;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.Permit;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.metering.Meter;
import dev.sluice.internal.observability.DecisionEvent;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.QuotaHeaders;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Takes a live request through a chain of limits: plan, acquire, decide, and then answer it or let it go on. */
public final class RateLimitHandler {

    static final String NO_POLICY = "The gateway has no policy yet.";

    private final @Nullable PolicySource policies;
    private final Supplier<Interventions> interventions;
    private final ClientAddresses addresses;
    private final Planner planner;
    private final RateLimiter limiter;
    private final Metering metering;
    private final QuotaHeaders headers;
    private final Reporter reporter;
    private final TimeSource clock;

    private record Decided(
            Planned planned, Acquisition acquisition, Decision decision, Permit permit, Metering.Onward onward) {}

    public RateLimitHandler(
            @Nullable PolicySource policies,
            Supplier<Interventions> interventions,
            ClientAddresses addresses,
            Planner planner,
            RateLimiter limiter,
            Metering metering,
            QuotaHeaders headers,
            Reporter reporter,
            TimeSource clock) {
        this.policies = policies;
        this.interventions = interventions;
        this.addresses = addresses;
        this.planner = planner;
        this.limiter = limiter;
        this.metering = metering;
        this.headers = headers;
        this.reporter = reporter;
        this.clock = clock;
    }

    /** Throws if the route's limits cannot work, which a request would otherwise be the first to find. */
    public void check(Route route) {
        Policy policy = policy();
        new RouteChains(route, policy == null ? null : policy.planNames());
    }

    public boolean hasPolicySource() {
        return policies != null;
    }

    /** Who is calling, whether or not a limit has asked. It fails with an {@link UncountableRequestException}. */
    public Mono<Caller> callerOf(ServerWebExchange exchange) {
        RequestState state = stateOf(exchange);
        if (state == null) {
            return Mono.error(new UncountableRequestException(503, NO_POLICY));
        }
        return state.caller().equals(Caller.ANONYMOUS)
                ? planner.identify(exchange, state.policy(), clock.now())
                : Mono.just(state.caller());
    }

    Mono<Void> handle(
            Route route, LimitChain chain, boolean routeSheds, ServerWebExchange exchange, GatewayFilterChain next) {
        RequestState state = stateOf(exchange);
        if (state == null) {
            return Refusal.unavailable(NO_POLICY).send(exchange);
        }
        if (state.hasPassed(chain)) {
            return next.filter(exchange);
        }
        long start = System.nanoTime();
        return planner.plan(state.admission(chain, clock.now()), state, exchange)
                .flatMap(planned -> decide(planned, state))
                .flatMap(decided -> {
                    Plan plan = decided.planned().plan();
                    DecisionEvent event = eventOf(decided, route.getId(), chain, state.request(exchange), start);
                    if (routeSheds && !state.hasMetShedding() && decided.decision() instanceof Decision.Admitted) {
                        reporter.admittedSoFar(event, state, exchange);
                    } else {
                        reporter.decided(event, state, exchange);
                    }
                    state.hold(decided.permit());
                    if (!(decided.decision() instanceof Decision.Admitted admitted)) {
                        return refusalOf(decided, state, exchange).send(exchange);
                    }
                    state.pass(chain, plan, decided.acquisition());
                    tellWhenSettled(event, decided.permit(), state);
                    if (!plan.caller().equals(Caller.ANONYMOUS)) {
                        exchange.getAttributes().put(Caller.ATTRIBUTE, plan.caller());
                    }
                    return inTurn(
                            admitted,
                            state,
                            () -> decided.onward()
                                    .filter(
                                            PermitCompletion.watch(
                                                    decided.planned().exchange(),
                                                    decided.permit(),
                                                    state.raw()::isConnected),
                                            next));
                });
    }

    /** Charges the IP layer for a request that the host app turns away. It gives a refusal if that is to be the answer instead. */
    Mono<Refusal> turnAway(String route, LimitChain chain, RequestState state, ServerWebExchange exchange) {
        long start = System.nanoTime();
        Request request = state.request(exchange);
        Plan plan = state.admission(chain, clock.now()).reject(request, Caller.ANONYMOUS, Rejection.NO_KEY);
        return decide(new Planned(plan, exchange), state)
                .doOnCancel(() -> state.end().complete(false))
                .mapNotNull(decided -> {
                    reporter.decided(eventOf(decided, route, chain, request, start), state, exchange);
                    state.hold(decided.permit());
                    Refusal refusal = refusalOf(decided, state, exchange);
                    if (decided.decision() instanceof Decision.Rejected) {
                        // The app may yet let it through, and then it is not charged again.
                        state.pass(chain, plan, decided.acquisition());
                        return null;
                    }
                    return refusal;
                });
    }

    private static DecisionEvent eventOf(Decided decided, String route, LimitChain chain, Request request, long start) {
        Plan plan = decided.planned().plan();
        return new DecisionEvent(
                route,
                chain.policyLayers(),
                request,
                plan.caller(),
                plan.charges(),
                decided.decision(),
                System.nanoTime() - start);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private Mono<Decided> decide(Planned planned, RequestState state) {
        Plan plan = planned.plan();
        Mono<Acquisition> acquiring =
                limiter.acquire(plan.charges(), state.raw().eventLoop());
        if (!RequestOutcome.canChangeAny(plan.charges())) {
            return acquiring.map(acquisition ->
                    new Decided(planned, acquisition, acquisition.decide(plan), Permit.NONE, Metering.UNMETERED));
        }
        // The answer is awaited even if the client leaves, since it may hold a slot or a reserve that has to be freed.
        return Mono.fromFuture(
                acquiring
                        .flatMap(first -> Mono.justOrEmpty(
                                        plan.withLess(first.statuses(), state.request(planned.exchange())))
                                .flatMap(less -> limiter.acquire(
                                        less.charges(), state.raw().eventLoop()))
                                .defaultIfEmpty(first))
                        .map(acquisition -> {
                            Permit permit = Permit.of(acquisition);
                            state.end().thenAccept(permit::complete);
                            Decision decision = acquisition.decide(plan);
                            return new Decided(
                                    planned,
                                    acquisition,
                                    decision,
                                    permit,
                                    decision instanceof Decision.Admitted
                                            ? metering.start(planned.exchange(), state, plan, permit)
                                            : Metering.UNMETERED);
                        })
                        .toFuture(),
                true);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void tellWhenSettled(DecisionEvent event, Permit permit, RequestState state) {
        if (!permit.isEmpty()) {
            Meter meter = state.meter();
            (meter == null ? state.end() : meter.whenSettled()).thenRun(() -> reporter.settled(event));
        }
    }

    /** Prepares the answer to a request that is not admitted. Any slot that it has taken is free before its client can send the next. */
    private Refusal refusalOf(Decided decided, RequestState state, ServerWebExchange exchange) {
        state.note(decided.decision().statuses());
        Refusal refusal = decided.decision() instanceof Decision.Rejected rejected
                        && rejected.rejection().equals(Rejection.NO_KEY)
                ? Refusal.of(planner.noKey())
                : Refusal.of(decided.decision(), clock.now());
        for (Permit permit : state.permits()) {
            permit.turnAway();
            exchange.getResponse().beforeCommit(permit::written);
        }
        return refusal;
    }

    /** Goes on when the request's turn in any queue has come. The wait holds no thread, and ends if the client leaves. */
    private static Mono<Void> inTurn(Decision.Admitted admitted, RequestState state, Supplier<Mono<Void>> goOn) {
        long delay = admitted.delayMicros();
        if (delay == 0) {
            state.note(admitted.statuses());
            return goOn.get();
        }
        state.note(
                admitted.statuses().stream().map(status -> status.after(delay)).toList());
        return Mono.delay(Duration.of(delay, ChronoUnit.MICROS))
                .publishOn(Schedulers.fromExecutor(state.raw().eventLoop()))
                .then(Mono.defer(goOn));
    }

    /** The request's state, which is made at its first filter; null while there is no policy. */
    @Nullable
    RequestState stateOf(ServerWebExchange exchange) {
        RequestState known = exchange.getAttribute(RequestState.ATTRIBUTE);
        Policy policy = known == null ? policy() : null;
        if (policy == null) {
            return known;
        }
        RequestState state = new RequestState(policy, interventions.get(), addresses.of(exchange));
        exchange.getAttributes().put(RequestState.ATTRIBUTE, state);
        exchange.getResponse()
                .beforeCommit(() -> Mono.fromRunnable(() -> {
                    state.responding();
                    headers.write(state.statuses(), exchange);
                }));
        return state;
    }

    private @Nullable Policy policy() {
        return policies == null ? Policy.EMPTY : policies.current();
    }
}
