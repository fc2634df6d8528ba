package dev.sluice.filter;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.decide.Decider;
import dev.sluice.decide.Decision;
import dev.sluice.identify.Arrival;
import dev.sluice.identify.Callers;
import dev.sluice.identify.ClientAddresses;
import dev.sluice.identify.UnidentifiedException;
import dev.sluice.policy.Policy;
import dev.sluice.request.AmbiguousRequestException;
import dev.sluice.request.Caller;
import dev.sluice.request.Request;
import dev.sluice.respond.QuotaHeaders;
import dev.sluice.respond.Refusal;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Takes a request through a chain of limits: identify, match, decide, respond. */
public final class Enforcer {

    private final @Nullable PolicySource policies;
    private final ClientAddresses addresses;
    private final Callers callers;
    private final Decider decider;
    private final QuotaHeaders headers;

    /** By identity, and only while Gateway keeps the route: it builds new ones at every refresh. */
    private final Cache<Route, RouteChains> routes =
            Caffeine.newBuilder().weakKeys().build();

    public Enforcer(
            @Nullable PolicySource policies,
            ClientAddresses addresses,
            Callers callers,
            Decider decider,
            QuotaHeaders headers) {
        this.policies = policies;
        this.addresses = addresses;
        this.callers = callers;
        this.decider = decider;
        this.headers = headers;
    }

    /** Throws if the route's limits cannot work, which a request would otherwise be the first to find. */
    public void check(Route route) {
        new RouteChains(
                route,
                policies == null
                        ? Set.of(Caller.ANONYMOUS_PLAN)
                        : policies.current().planNames());
    }

    boolean hasPolicySource() {
        return policies != null;
    }

    Mono<Void> enforce(LimitFilter filter, ServerWebExchange exchange, GatewayFilterChain next) {
        LimitChain chain = chainsOf(exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR))
                .chainOf(filter);
        Visit visit = visitOf(exchange);
        if (visit.hasPassed(chain)) {
            return next.filter(exchange);
        }
        return bill(chain, visit, exchange)
                .flatMap(bill -> decider.decide(bill.charges())
                        // The store's thread serves every request, so it must not be the one that goes on to the
                        // upstream.
                        .publishOn(visit.scheduler())
                        .flatMap(decision -> {
                            Refusal refusal = respond(decision, bill, visit);
                            if (refusal != null) {
                                return refusal.send(exchange);
                            }
                            visit.pass(chain, bill.charges());
                            return next.filter(exchange);
                        }));
    }

    private Mono<Bill> bill(LimitChain chain, Visit visit, ServerWebExchange exchange) {
        Request request = visit.request(exchange);
        Mono<Caller> caller = chain.needsCaller(visit.policy())
                ? callers.identify(exchange, visit.policy())
                : Mono.just(Caller.ANONYMOUS);
        return caller.map(who -> Bill.of(chain, visit, request, who))
                .onErrorResume(
                        AmbiguousRequestException.class,
                        e -> Mono.just(Bill.turnedAway(Refusal.badRequest(e.detail()), chain, visit, request)))
                .onErrorResume(
                        UnidentifiedException.class,
                        e -> Mono.just(Bill.turnedAway(
                                Refusal.unavailable("The caller cannot be identified right now."),
                                chain,
                                visit,
                                request)));
    }

    /** Null if the request may go on. */
    private static @Nullable Refusal respond(Decision decision, Bill bill, Visit visit) {
        if (decision instanceof Decision.Admitted admitted) {
            visit.note(admitted.standings());
            return bill.refusal();
        }
        if (decision instanceof Decision.Refused refused) {
            visit.note(refused.standings());
            return Refusal.tooManyRequests(refused.standings());
        }
        return Refusal.unavailable(((Decision.Unavailable) decision).why());
    }

    private RouteChains chainsOf(Route route) {
        return routes.get(route, unused -> new RouteChains(route, null));
    }

    private Visit visitOf(ServerWebExchange exchange) {
        Visit known = exchange.getAttribute(Visit.ATTRIBUTE);
        if (known != null) {
            return known;
        }
        Arrival arrival = Arrival.of(exchange.getRequest());
        Visit visit = new Visit(policies == null ? Policy.EMPTY : policies.current(), arrival, addresses.of(arrival));
        exchange.getAttributes().put(Visit.ATTRIBUTE, visit);
        exchange.getResponse().beforeCommit(() -> Mono.fromRunnable(() -> headers.write(visit.standings(), exchange)));
        return visit;
    }
}
