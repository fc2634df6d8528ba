package dev.sluice.filter;

import dev.sluice.decide.LimitStatus;
import dev.sluice.identify.Body;
import dev.sluice.identify.ExchangeRequest;
import dev.sluice.identify.RawRequest;
import dev.sluice.identify.ResolvedAddress;
import dev.sluice.intervene.Interventions;
import dev.sluice.match.Charge;
import dev.sluice.policy.Limit;
import dev.sluice.policy.Policy;
import dev.sluice.request.ClientAddress;
import dev.sluice.request.Request;
import dev.sluice.request.RequestPath;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.springframework.web.server.ServerWebExchange;

/** What one request has been through so far. Retries, forwards and later filters all find it on the exchange. */
final class RequestState {

    static final String ATTRIBUTE = RequestState.class.getName();

    private final Policy policy;
    private final Interventions interventions;
    private final RawRequest raw;
    private final RequestPath path;
    private final ClientAddress address;
    private final List<LimitChain> passed = new ArrayList<>(1);
    private final List<Charge> paid = new ArrayList<>();
    private final List<LimitStatus> statuses = new ArrayList<>();
    private final CompletableFuture<Boolean> end = new CompletableFuture<>();
    private Body body = Body.UNREAD;

    RequestState(Policy policy, Interventions interventions, ResolvedAddress source) {
        this.policy = policy;
        this.interventions = interventions;
        this.raw = source.raw();
        this.path = new RequestPath(raw.path());
        this.address = source.client();
    }

    Policy policy() {
        return policy;
    }

    Interventions interventions() {
        return interventions;
    }

    ClientAddress address() {
        return address;
    }

    RawRequest raw() {
        return raw;
    }

    RequestPath path() {
        return path;
    }

    Request request(ServerWebExchange exchange) {
        return new ExchangeRequest(exchange.getRequest(), path, address, body);
    }

    boolean hasBody() {
        return body != Body.UNREAD;
    }

    void setBody(Body body) {
        this.body = body;
    }

    boolean hasPassed(LimitChain chain) {
        return passed.contains(chain);
    }

    void pass(LimitChain chain, List<Charge> charges) {
        passed.add(chain);
        paid.addAll(charges);
    }

    boolean hasPaid(Limit limit) {
        return !paid.isEmpty()
                && paid.stream().anyMatch(charge -> charge.limit().id().equals(limit.id()));
    }

    void note(List<LimitStatus> more) {
        statuses.addAll(more);
    }

    List<LimitStatus> statuses() {
        return statuses;
    }

    /** True once the whole response is written; false if the request is cut short. */
    CompletableFuture<Boolean> end() {
        return end;
    }
}
