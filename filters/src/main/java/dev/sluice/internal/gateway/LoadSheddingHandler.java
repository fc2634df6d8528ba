package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.observability.AccessLog;
import dev.sluice.internal.observability.DecisionEvent;
import dev.sluice.internal.overload.CountedLog;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.shedding.Gate;
import dev.sluice.internal.shedding.GateSettings;
import dev.sluice.internal.shedding.Party;
import dev.sluice.internal.shedding.Result;
import dev.sluice.internal.shedding.Ticket;
import dev.sluice.internal.shedding.Upstreams;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.ErrorResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

/** Takes a live request through its upstream's {@link Gate}: it goes on, at once or in its turn, or is shed. */
public final class LoadSheddingHandler {

    private static final Set<Integer> DISTRESS = Set.of(502, 503, 504);

    private final Upstreams upstreams;
    private final RateLimitHandler limits;
    private final Reporter reporter;
    private final TimeSource clock;
    private final MeterRegistry meters;
    private final CountedLog log;

    public LoadSheddingHandler(
            Upstreams upstreams,
            RateLimitHandler limits,
            Reporter reporter,
            TimeSource clock,
            MeterRegistry meters,
            CountedLog log) {
        this.upstreams = upstreams;
        this.limits = limits;
        this.reporter = reporter;
        this.clock = clock;
        this.meters = meters;
        this.log = log;
    }

    /** Sets up the routes' gates. It throws if routes to one upstream have different arguments. */
    public void configureGates(List<Route> routes) {
        Map<String, GateSettings> settings = new HashMap<>();
        for (Route route : routes) {
            LoadSheddingFilter filter = RouteChains.of(route).shedding();
            Gate gate = filter == null ? null : configureGate(route, filter.settings());
            if (gate != null
                    && !settings.computeIfAbsent(gate.upstream(), first -> gate.settings())
                            .equals(gate.settings())) {
                throw new SetupException(RouteChains.describe(route.getId()) + ", " + filter + ": routes to "
                        + gate.upstream() + " share one queue, so give them all the same arguments");
            }
        }
    }

    /** Null for a route that only forwards to another, which has the upstream. */
    @Nullable
    Gate configureGate(Route route, GateSettings settings) {
        if ("forward".equals(route.getUri().getScheme())) {
            return null;
        }
        Gate gate = upstreams.gateOf(route.getUri());
        gate.configure(settings);
        return gate;
    }

    Mono<Void> handle(Route route, Gate gate, ServerWebExchange exchange, GatewayFilterChain next) {
        RequestState state = limits.stateOf(exchange);
        if (state == null) {
            return Refusal.unavailable(RateLimitHandler.NO_POLICY).send(exchange);
        }
        if (state.hasMetShedding()) {
            // Retry is running the chain again.
            return state.isRefunded() ? Mono.empty() : next.filter(exchange);
        }
        state.meetShedding();
        Passage passage = new Passage(route, gate, state, exchange, next);
        Ticket ticket = gate.tryEnter(clock.micros());
        if (ticket != null) {
            return passage.send(ticket);
        }
        if (gate.settings().isShadow()) {
            return passage.send(gate.enterInShadow(clock.micros(), passage::noteShadow));
        }
        // The layers that the route has need not have asked who calls.
        return limits.callerOf(exchange)
                .onErrorReturn(UncountableRequestException.class, Caller.ANONYMOUS)
                .flatMap(passage::queue);
    }

    /** One request's way through a gate. */
    private final class Passage {

        private final Route route;
        private final Gate gate;
        private final RequestState state;
        private final ServerWebExchange exchange;
        private final GatewayFilterChain next;

        Passage(Route route, Gate gate, RequestState state, ServerWebExchange exchange, GatewayFilterChain next) {
            this.route = route;
            this.gate = gate;
            this.state = state;
            this.exchange = exchange;
            this.next = next;
        }

        /** The wait holds no thread. A request whose client leaves meanwhile counts as shed. */
        Mono<Void> queue(Caller caller) {
            long start = System.nanoTime();
            Sinks.One<Boolean> turn = Sinks.one();
            Ticket ticket = gate.queue(partyOf(caller), clock.micros(), turn::tryEmitValue);
            AtomicBoolean isWaiting = new AtomicBoolean(true);
            Supplier<Mono<Void>> shed = () -> {
                leave(ticket, Result.IRRELEVANT);
                return shed(caller, System.nanoTime() - start);
            };
            return turn.asMono()
                    .timeout(gate.settings().longestWait(), Mono.defer(() -> {
                        gate.expire(ticket, clock.micros());
                        return turn.asMono();
                    }))
                    .publishOn(Schedulers.fromExecutor(state.raw().eventLoop()))
                    .doOnCancel(() -> {
                        if (isWaiting.getAndSet(false)) {
                            shed.get().subscribe();
                        }
                    })
                    .filter(goesOn -> isWaiting.getAndSet(false))
                    .doOnNext(goesOn -> exchange.getAttributes().put(AccessLog.WAITED_NANOS, System.nanoTime() - start))
                    .flatMap(goesOn -> goesOn && state.raw().isConnected()
                            ? send(ticket)
                            : shed.get().then(Mono.defer(() -> Refusal.shed().send(exchange))));
        }

        /** The request has its place until the response begins, so a stream or a WebSocket holds none. */
        @SuppressWarnings("FutureReturnValueIgnored")
        Mono<Void> send(Ticket ticket) {
            reporter.conclude(state);
            state.onResponse(() -> leave(ticket, resultOfTheResponse()));
            state.end().thenRun(() -> leave(ticket, wasSent() ? Result.ABANDONED : Result.IRRELEVANT));
            return next.filter(exchange).doOnError(error -> leave(ticket, resultOf(error)));
        }

        void noteShadow() {
            meters.counter(
                            "sluice.shadow.sheds",
                            "route",
                            route.getId(),
                            "plan",
                            state.caller().plan())
                    .increment();
        }

        /** Reports the request as shed. The result completes when the store has its refunds. */
        private Mono<Void> shed(Caller caller, long waitedNanos) {
            state.swapUnconcluded(null);
            reporter.decided(
                    new DecisionEvent(
                            route.getId(),
                            Set.of(),
                            state.request(exchange),
                            caller,
                            List.of(),
                            new Decision.Shed(),
                            waitedNanos),
                    state,
                    exchange);
            if (state.raw().isConnected()) {
                int max = gate.settings().max();
                log.warn("Requests to " + gate.upstream() + " were shed"
                        + (max == GateSettings.DEFAULTS.max() ? "" : "; its max is " + max));
            }
            return state.refund();
        }

        private void leave(Ticket ticket, Result result) {
            gate.leave(ticket, result, clock.micros());
        }

        private Party partyOf(Caller caller) {
            String name = caller.tenant() != null
                    ? "tenant " + caller.tenant()
                    : caller.user() != null
                            ? "user " + caller.user()
                            : state.request(exchange).address().network();
            return new Party(state.policy().platform().rankOf(caller.plan()), name);
        }

        private Result resultOfTheResponse() {
            if (!wasSent()) {
                return Result.IRRELEVANT;
            }
            HttpStatusCode status = requireNonNullElse(exchange.getResponse().getStatusCode(), HttpStatus.OK);
            return DISTRESS.contains(status.value()) ? Result.FAILED : Result.ANSWERED;
        }

        /** An error that the client has caused says nothing of the upstream. */
        private Result resultOf(Throwable error) {
            boolean isTheClients =
                    NestedExceptionUtils.getMostSpecificCause(error) instanceof UncountableRequestException
                            || (error instanceof ErrorResponse response
                                    && response.getStatusCode().is4xxClientError());
            if (isTheClients || !wasSent()) {
                return Result.IRRELEVANT;
            }
            return state.raw().isConnected() ? Result.FAILED : Result.ABANDONED;
        }

        private boolean wasSent() {
            return ServerWebExchangeUtils.isAlreadyRouted(exchange);
        }
    }
}
