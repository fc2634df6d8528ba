package dev.sluice.internal.gateway;

import dev.sluice.internal.admission.Admission;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.identity.BodyReader;
import dev.sluice.internal.identity.Callers;
import dev.sluice.internal.identity.ExchangeBuffers;
import dev.sluice.internal.metering.ModelRequestReader;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.List;
import java.util.function.Supplier;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Gets a live request's plan. It finds out what the admission asks for: who is calling, and what the body holds. */
public final class Planner {

    /** A plan, and the exchange to go on with, from which a body that was read can be read again. */
    record Planned(Plan plan, ServerWebExchange exchange) {}

    private final Callers callers;
    private final BodyReader bodies;
    private final ModelRequestReader modelRequests;

    public Planner(Callers callers, BodyReader bodies, ModelRequestReader modelRequests) {
        this.modelRequests = modelRequests;
        this.callers = callers;
        this.bodies = bodies;
    }

    Mono<Planned> plan(Admission admission, RequestState state, ServerWebExchange exchange) {
        Request request = state.request(exchange);
        Supplier<List<Caller>> keyOwners = () -> callers.keyOwners(exchange, admission.policy(), admission.now());
        if (!admission.needsCaller(request)) {
            return plan(admission, admission.blockedOrAnonymous(keyOwners), state, exchange);
        }
        return identify(exchange, admission.policy(), admission.now())
                .flatMap(caller -> plan(admission, caller, state, exchange))
                .onErrorResume(UncountableRequestException.class, why -> {
                    List<Caller> owners = keyOwners.get();
                    Caller caller = owners.size() == 1 ? owners.get(0) : Caller.ANONYMOUS;
                    return Mono.just(new Planned(admission.reject(request, caller, Rejection.of(why)), exchange));
                });
    }

    /** The answer to a request without a known key. */
    Rejection noKey() {
        return callers.sources().noKey();
    }

    Mono<Caller> identify(ServerWebExchange exchange, Policy policy, Instant now) {
        return Mono.defer(() -> callers.identify(exchange, policy, now));
    }

    private Mono<Planned> plan(Admission admission, Caller caller, RequestState state, ServerWebExchange exchange) {
        ExchangeBuffers.belongTo(caller, exchange);
        Plan plan = admission.plan(state.request(exchange), caller);
        return switch (plan.need()) {
            case NOTHING -> Mono.just(new Planned(plan, exchange));
            case BODY ->
                bodies.read(exchange, state.end(), state::setBody)
                        .flatMap(readable -> plan(admission, caller, state, readable));
            case MODEL_CALL ->
                modelRequests
                        .read(exchange, state.path(), state.raw().eventLoop(), state.end())
                        .flatMap(read -> {
                            state.setModelRequest(read.request());
                            return plan(admission, caller, state, read.exchange());
                        });
        };
    }
}
