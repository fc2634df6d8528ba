package dev.sluice.filter;

import dev.sluice.decide.Standing;
import dev.sluice.identify.Arrival;
import dev.sluice.identify.ExchangeRequest;
import dev.sluice.match.Charge;
import dev.sluice.policy.Limit;
import dev.sluice.policy.Policy;
import dev.sluice.request.ClientAddress;
import dev.sluice.request.Request;
import dev.sluice.request.RequestPath;
import java.util.ArrayList;
import java.util.List;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** What one request has been through so far. Retries, forwards and later filters all find it on the exchange. */
final class Visit {

    static final String ATTRIBUTE = Visit.class.getName();

    private final Policy policy;
    private final Arrival arrival;
    private final RequestPath path;
    private final ClientAddress address;
    private final List<LimitChain> passed = new ArrayList<>(1);
    private final List<Charge> paid = new ArrayList<>();
    private final List<Standing> standings = new ArrayList<>();

    Visit(Policy policy, Arrival arrival, ClientAddress address) {
        this.policy = policy;
        this.arrival = arrival;
        this.path = new RequestPath(arrival.path());
        this.address = address;
    }

    Policy policy() {
        return policy;
    }

    Request request(ServerWebExchange exchange) {
        return new ExchangeRequest(exchange.getRequest(), path, address);
    }

    /** The request's own event loop. */
    Scheduler scheduler() {
        return Schedulers.fromExecutor(arrival::resume);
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

    void note(List<Standing> more) {
        standings.addAll(more);
    }

    List<Standing> standings() {
        return standings;
    }
}
