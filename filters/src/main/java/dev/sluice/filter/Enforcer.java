package dev.sluice.filter;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.decide.Decider;
import dev.sluice.decide.Decision;
import dev.sluice.filter.Billing.Billed;
import dev.sluice.identify.ClientAddresses;
import dev.sluice.intervene.Interventions;
import dev.sluice.policy.Policy;
import dev.sluice.report.Decided;
import dev.sluice.report.DecisionListener;
import dev.sluice.respond.QuotaHeaders;
import dev.sluice.respond.Refusal;
import dev.sluice.settle.ExchangeWatch;
import dev.sluice.settle.Settlement;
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
public final class Enforcer {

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
            Billed billed, Decision decision, @Nullable Settlement settlement) {}

    public Enforcer(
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

    boolean hasPolicySource() {
        return policies != null;
    }

    Mono<Void> enforce(LimitFilter filter, ServerWebExchange exchange, GatewayFilterChain next) {
        Route route = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        LimitChain chain = filter.chainOn(route, () -> routes.get(route, unused -> new RouteChains(route, null)));
        Visit visit = visitOf(exchange);
        if (visit == null) {
            return Refusal.unavailable("The gateway has no policy yet.").send(exchange);
        }
        if (visit.hasPassed(chain)) {
            return next.filter(exchange);
        }
        long start = System.nanoTime();
        return billing.bill(chain, visit, exchange)
                .flatMap(billed -> decide(billed, visit))
                .flatMap(outcome -> {
                    Bill bill = outcome.billed().bill();
                    Decided decided = bill.decided(
                            route.getId(),
                            chain,
                            visit.request(exchange),
                            outcome.decision(),
                            System.nanoTime() - start);
                    for (DecisionListener listener : listeners) {
                        listener.decided(decided, exchange);
                    }
                    if (!(outcome.decision() instanceof Decision.Admitted admitted) || bill.refusal() != null) {
                        visit.note(outcome.decision().standings());
                        return refusalOf(outcome.decision(), bill).send(exchange);
                    }
                    visit.pass(chain, bill.charges());
                    return inTurn(admitted, visit, () -> next.filter(watched(outcome, visit)));
                });
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private Mono<Outcome> decide(Billed billed, Visit visit) {
        Mono<Decision> decision =
                decider.decide(billed.bill().charges(), visit.arrival().home());
        if (!billed.bill().needsSettling()) {
            return decision.map(made -> new Outcome(billed, made, null));
        }
        // The answer is awaited even if the client leaves, since it may hold a slot that has to be freed.
        return Mono.fromFuture(
                decision.map(made -> {
                            Settlement settlement = new Settlement(made);
                            visit.end().thenAccept(settlement::ended);
                            return new Outcome(billed, made, settlement);
                        })
                        .toFuture(),
                true);
    }

    /** Waiting in a queue holds no thread, and ends with the request if its client leaves. */
    private static Mono<Void> inTurn(Decision.Admitted admitted, Visit visit, Supplier<Mono<Void>> goOn) {
        long delay = admitted.delayMicros();
        if (delay == 0) {
            visit.note(admitted.standings());
            return goOn.get();
        }
        visit.note(admitted.standings().stream()
                .map(standing -> standing.after(delay))
                .toList());
        return Mono.delay(Duration.of(delay, ChronoUnit.MICROS))
                .publishOn(Schedulers.fromExecutor(visit.arrival().home()))
                .then(Mono.defer(goOn));
    }

    private static ServerWebExchange watched(Outcome outcome, Visit visit) {
        ServerWebExchange exchange = outcome.billed().exchange();
        return outcome.settlement() == null
                ? exchange
                : ExchangeWatch.watch(exchange, outcome.settlement(), visit.arrival()::isConnected);
    }

    private static Refusal refusalOf(Decision decision, Bill bill) {
        if (decision instanceof Decision.Unavailable unavailable) {
            return Refusal.unavailable(unavailable.why());
        }
        return decision instanceof Decision.Refused
                ? Refusal.tooManyRequests(decision.standings())
                : requireNonNull(bill.refusal());
    }

    /** Null while there is no policy. */
    private @Nullable Visit visitOf(ServerWebExchange exchange) {
        Visit known = exchange.getAttribute(Visit.ATTRIBUTE);
        Policy policy = known == null ? policy() : null;
        if (policy == null) {
            return known;
        }
        Visit visit = new Visit(policy, interventions.get(), addresses.of(exchange));
        exchange.getAttributes().put(Visit.ATTRIBUTE, visit);
        exchange.getResponse().beforeCommit(() -> Mono.fromRunnable(() -> headers.write(visit.standings(), exchange)));
        return visit;
    }

    private @Nullable Policy policy() {
        return policies == null ? Policy.EMPTY : policies.current();
    }
}
