package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.gateway.Billing.Billed;
import dev.sluice.internal.identity.ClientAddresses;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.Decider;
import dev.sluice.internal.limiter.Permit;
import dev.sluice.internal.observability.DecisionEvent;
import dev.sluice.internal.observability.DecisionListener;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.response.QuotaHeaders;
import dev.sluice.internal.response.Refusal;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Takes a request through a chain of limits: identify, match, decide, respond. */
public final class RateLimitHandler {

    private final @Nullable PolicySource policies;
    private final Supplier<Interventions> interventions;
    private final ClientAddresses addresses;
    private final Billing billing;
    private final Decider decider;
    private final QuotaHeaders headers;
    private final List<DecisionListener> listeners;

    /** By identity, and only while Gateway keeps the route: it builds new ones at every refresh. */
    private final Cache<Route, RouteChains> routes =
            Caffeine.newBuilder().weakKeys().executor(Runnable::run).build();

    private record Outcome(
            Billed billed, Acquisition decision, @Nullable Permit permit) {}

    public RateLimitHandler(
            @Nullable PolicySource policies,
            Supplier<Interventions> interventions,
            ClientAddresses addresses,
            Billing billing,
            Decider decider,
            QuotaHeaders headers,
            List<DecisionListener> listeners) {
        this.policies = policies;
        this.interventions = interventions;
        this.addresses = addresses;
        this.billing = billing;
        this.decider = decider;
        this.headers = headers;
        this.listeners = listeners;
    }

    /** Throws if the route's limits cannot work, which a request would otherwise be the first to find. */
    public void check(Route route) {
        Policy policy = policy();
        new RouteChains(route, policy == null ? null : policy.planNames());
    }

    /** In the order in which a request meets them. */
    public static List<LimitChain> chainsOf(Route route) {
        return new RouteChains(route, null).all();
    }

    public boolean hasPolicySource() {
        return policies != null;
    }

    Mono<Void> enforce(RateLimitFilter filter, ServerWebExchange exchange, GatewayFilterChain next) {
        Route route = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        LimitChain chain = filter.chainOn(route, () -> routes.get(route, unused -> new RouteChains(route, null)));
        RequestState state = stateOf(exchange);
        if (state == null) {
            return Refusal.unavailable("The gateway has no policy yet.").send(exchange);
        }
        if (state.hasPassed(chain)) {
            return next.filter(exchange);
        }
        long start = System.nanoTime();
        return billing.bill(chain, state, exchange)
                .flatMap(billed -> decide(billed, state))
                .flatMap(outcome -> {
                    Bill bill = outcome.billed().bill();
                    DecisionEvent decided = bill.decided(
                            route.getId(),
                            chain,
                            state.request(exchange),
                            outcome.decision(),
                            System.nanoTime() - start);
                    for (DecisionListener listener : listeners) {
                        listener.decided(decided, exchange);
                    }
                    if (!(outcome.decision() instanceof Acquisition.Admitted admitted) || bill.refusal() != null) {
                        state.note(outcome.decision().statuses());
                        return refusalOf(outcome.decision(), bill).send(exchange);
                    }
                    state.pass(chain, bill.charges());
                    return inTurn(admitted, state, () -> next.filter(watched(outcome, state)));
                });
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private Mono<Outcome> decide(Billed billed, RequestState state) {
        Mono<Acquisition> decision =
                decider.decide(billed.bill().charges(), state.raw().eventLoop());
        if (!billed.bill().needsSettling()) {
            return decision.map(made -> new Outcome(billed, made, null));
        }
        // The answer is awaited even if the client leaves, since it may hold a slot that has to be freed.
        return Mono.fromFuture(
                decision.map(made -> {
                            Permit permit = new Permit(made);
                            state.end().thenAccept(permit::ended);
                            return new Outcome(billed, made, permit);
                        })
                        .toFuture(),
                true);
    }

    /** Waiting in a queue holds no thread, and ends with the request if its client leaves. */
    private static Mono<Void> inTurn(Acquisition.Admitted admitted, RequestState state, Supplier<Mono<Void>> goOn) {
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

    private static ServerWebExchange watched(Outcome outcome, RequestState state) {
        ServerWebExchange exchange = outcome.billed().exchange();
        return outcome.permit() == null
                ? exchange
                : PermitCompletion.watch(exchange, outcome.permit(), state.raw()::isConnected);
    }

    private static Refusal refusalOf(Acquisition decision, Bill bill) {
        if (decision instanceof Acquisition.Unavailable unavailable) {
            return Refusal.unavailable(unavailable.why());
        }
        return decision instanceof Acquisition.Refused
                ? Refusal.tooManyRequests(decision.statuses())
                : requireNonNull(bill.refusal());
    }

    /** Null while there is no policy. */
    private @Nullable RequestState stateOf(ServerWebExchange exchange) {
        RequestState known = exchange.getAttribute(RequestState.ATTRIBUTE);
        Policy policy = known == null ? policy() : null;
        if (policy == null) {
            return known;
        }
        RequestState state = new RequestState(policy, interventions.get(), addresses.of(exchange));
        exchange.getAttributes().put(RequestState.ATTRIBUTE, state);
        exchange.getResponse().beforeCommit(() -> Mono.fromRunnable(() -> headers.write(state.statuses(), exchange)));
        return state;
    }

    private @Nullable Policy policy() {
        return policies == null ? Policy.EMPTY : policies.current();
    }
}
