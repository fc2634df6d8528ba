package dev.sluice.internal.gateway;

import dev.sluice.internal.admission.Admission;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.identity.Body;
import dev.sluice.internal.identity.ExchangeRequest;
import dev.sluice.internal.identity.RawRequest;
import dev.sluice.internal.identity.ResolvedAddress;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.Permit;
import dev.sluice.internal.metering.Meter;
import dev.sluice.internal.metering.ModelRequest;
import dev.sluice.internal.observability.DecisionEvent;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** What one request has been through so far. Retries, forwards and later filters all find it on the exchange. */
final class RequestState {

    static final String ATTRIBUTE = RequestState.class.getName();

    private final Policy policy;
    private final Interventions interventions;
    private final RawRequest raw;
    private final RequestPath path;
    private final ClientAddress address;
    private final List<LimitChain> passed = new ArrayList<>(1);
    private final List<Permit> permits = new ArrayList<>(0);
    private final List<Acquisition> acquisitions = new ArrayList<>(1);
    private final List<Charge> paid = new ArrayList<>();
    private final List<LimitStatus> statuses = new ArrayList<>();
    private final CompletableFuture<Boolean> end = new CompletableFuture<>();
    private Body body = Body.UNREAD;
    private @Nullable ModelRequest modelRequest;
    private @Nullable Meter meter;
    private Caller caller = Caller.ANONYMOUS;
    private @Nullable DecisionEvent unconcluded;
    private @Nullable Runnable onResponse;
    private boolean hasMetShedding;
    private boolean isRefunded;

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

    RawRequest raw() {
        return raw;
    }

    Request request(ServerWebExchange exchange) {
        return new ExchangeRequest(
                exchange.getRequest(), path, address, body, modelRequest == null ? null : modelRequest::orThrow);
    }

    void setBody(Body body) {
        this.body = body;
    }

    RequestPath path() {
        return path;
    }

    @Nullable
    ModelRequest modelRequest() {
        return modelRequest;
    }

    void setModelRequest(ModelRequest read) {
        modelRequest = read;
    }

    @Nullable
    Meter meter() {
        return meter;
    }

    void setMeter(Meter started) {
        meter = started;
    }

    boolean hasPassed(LimitChain chain) {
        return passed.contains(chain);
    }

    void pass(LimitChain chain, Plan plan, Acquisition acquisition) {
        acquisitions.add(acquisition);
        passed.add(chain);
        paid.addAll(plan.charges());
        caller = plan.caller();
    }

    /** The caller as the latest chain that admitted the request knew it. */
    Caller caller() {
        return caller;
    }

    Admission admission(LimitChain chain, Instant now) {
        return new Admission(policy, interventions, chain, now, limit -> Charge.includes(paid, limit));
    }

    void hold(Permit permit) {
        if (!permit.isEmpty()) {
            permits.add(permit);
        }
    }

    /** The permits that have something to settle, of every chain so far. */
    List<Permit> permits() {
        return permits;
    }

    /** Gives back all that the request was charged. The result completes when the store has that. */
    Mono<Void> refund() {
        List<Permit> all = Stream.concat(permits.stream(), acquisitions.stream().map(Permit::ofFixedCharges))
                .toList();
        all.forEach(Permit::refund);
        statuses.clear();
        isRefunded = true;
        return Mono.when(all.stream().map(Permit::written).toList());
    }

    boolean isRefunded() {
        return isRefunded;
    }

    boolean hasMetShedding() {
        return hasMetShedding;
    }

    void meetShedding() {
        hasMetShedding = true;
    }

    /** Swaps the admission that load shedding may yet overturn, and gives the one from before. */
    synchronized @Nullable DecisionEvent swapUnconcluded(@Nullable DecisionEvent next) {
        DecisionEvent before = unconcluded;
        unconcluded = next;
        return before;
    }

    void onResponse(Runnable action) {
        onResponse = action;
    }

    /** Notes that the response's head is about to be sent. */
    void responding() {
        if (onResponse != null) {
            onResponse.run();
        }
    }

    void note(List<LimitStatus> more) {
        statuses.addAll(more);
    }

    List<LimitStatus> statuses() {
        return statuses;
    }

    /** Completes with true once the whole response is written, or with false if the request is cut short. */
    CompletableFuture<Boolean> end() {
        return end;
    }
}
