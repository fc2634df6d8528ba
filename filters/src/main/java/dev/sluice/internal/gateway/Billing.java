package dev.sluice.internal.gateway;

import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.identity.BodyReader;
import dev.sluice.internal.identity.Callers;
import dev.sluice.internal.identity.ExchangeBuffers;
import dev.sluice.internal.identity.UnidentifiedException;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.Refusal;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.List;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The first half of a request's way: identify the caller, and match the limits. */
public final class Billing {

    /** A bill, and the exchange to go on with, from which a body that was read can be read again. */
    record Billed(Bill bill, ServerWebExchange exchange) {}

    private final Callers callers;
    private final BodyReader bodies;

    public Billing(Callers callers, BodyReader bodies) {
        this.callers = callers;
        this.bodies = bodies;
    }

    Mono<Billed> bill(LimitChain chain, RequestState state, ServerWebExchange exchange) {
        Intervention onAddress = state.interventions().blockOn(state.address());
        if (onAddress != null) {
            return blocked(onAddress, Caller.ANONYMOUS, exchange);
        }
        return Mono.defer(() -> identify(chain, state, exchange).flatMap(caller -> {
                    ExchangeBuffers.belongTo(caller, exchange);
                    Intervention onCaller = state.interventions().blockOn(caller, state.policy());
                    if (onCaller != null) {
                        return blocked(onCaller, caller, exchange);
                    }
                    return chain.rejects(caller, state.policy())
                                    && !state.request(exchange).isPreflight()
                            ? turnAway(Refusal.unauthorized(), chain, state, exchange)
                            : match(chain, state, exchange, caller);
                }))
                .onErrorResume(error -> {
                    if (error instanceof UncountableRequestException uncountable) {
                        return turnAway(Refusal.uncountable(uncountable), chain, state, exchange);
                    }
                    return error instanceof UnidentifiedException
                            ? turnAway(Refusal.unidentified(), chain, state, exchange)
                            : Mono.error(error);
                });
    }

    /** It spends nothing, and so asks nothing of the store. */
    private static Mono<Billed> blocked(Intervention block, Caller caller, ServerWebExchange exchange) {
        Refusal refusal = Refusal.blocked(block.target().kind(), block.until(), Instant.now());
        return Mono.just(new Billed(new Bill(caller, List.of(), refusal), exchange));
    }

    private static Mono<Billed> turnAway(
            Refusal refusal, LimitChain chain, RequestState state, ServerWebExchange exchange) {
        return Mono.just(new Billed(Bill.turnedAway(refusal, chain, state, state.request(exchange)), exchange));
    }

    private Mono<Caller> identify(LimitChain chain, RequestState state, ServerWebExchange exchange) {
        if (state.path().isUnclear()) {
            throw new UncountableRequestException(
                    "Servers disagree on where this path leads. Send it without dot segments.");
        }
        if (chain.needsCaller(state.policy())) {
            return callers.identify(exchange, state.policy());
        }
        // A key is blocked on a route that limits only addresses too.
        return Mono.just(
                state.interventions().blocksCallers() ? Callers.byKey(exchange, state.policy()) : Caller.ANONYMOUS);
    }

    private Mono<Billed> match(LimitChain chain, RequestState state, ServerWebExchange exchange, Caller caller) {
        Request request = state.request(exchange);
        List<Limit> limits = Bill.due(chain, state, request, caller, Layer.values());
        for (Limit limit : limits) {
            if (limit.countsByBody() && !state.hasBody()) {
                return bodies.read(exchange, state.end(), state::setBody)
                        .map(readable -> new Billed(Bill.of(limits, state.request(readable), caller), readable));
            }
        }
        return Mono.just(new Billed(Bill.of(limits, request, caller), exchange));
    }
}
