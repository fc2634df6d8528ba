package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.observability.DecisionEvent;
import dev.sluice.internal.overload.CountedLog;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.shedding.Bounds;
import dev.sluice.internal.shedding.Gate;
import dev.sluice.internal.shedding.Party;
import dev.sluice.internal.shedding.Result;
import dev.sluice.internal.shedding.Ticket;
import dev.sluice.internal.shedding.Upstreams;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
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

    /** Throws if routes to one upstream bound its limit differently. */
    public void check(List<Route> routes) {
        Map<String, Bounds> bounds = new HashMap<>();
        for (Route route : routes) {
            LoadSheddingFilter filter = RouteChains.of(route).shedding();
            if (filter != null && gateOf(route, filter.settings()) != null) {
                String upstream = Upstreams.nameOf(route.getUri());
                Bounds own = filter.settings().bounds();
                if (!bounds.computeIfAbsent(upstream, unused -> own).equals(own)) {
                    throw new SetupException(RouteChains.describe(route.getId()) + ", " + filter + ": routes to "
                            + upstream + " share one limit, so give them all the same min and max");
                }
            }
        }
    }

    /** Null for a route that only forwards to another, which has the upstream. */
    @Nullable
    Gate gateOf(Route route, LoadSheddingFilter.Settings settings) {
        if ("forward".equals(route.getUri().getScheme())) {
            return null;
        }
        Gate gate = upstreams.gateOf(route.getUri());
        gate.setBounds(settings.bounds());
        return gate;
    }

    Mono<Void> handle(
            Route route,
            Gate gate,
            LoadSheddingFilter.Settings settings,
            ServerWebExchange exchange,
            GatewayFilterChain next) {
        RequestState state = limits.stateOf(exchange);
        if (state == null) {
            return Refusal.unavailable(RateLimitHandler.NO_POLICY).send(exchange);
        }
        if (state.hasMetShedding()) {
            return next.filter(exchange);
        }
        state.meetShedding();
        Passage passage = new Passage(route, gate, state, exchange, next);
        Ticket ticket = gate.tryEnter(clock.micros());
        if (ticket != null) {
            return passage.send(ticket);
        }
        if (settings.isShadow()) {
            return passage.send(gate.enterInShadow(clock.micros(), passage::noteShadow));
        }
        // The layers that the route has need not have asked who calls.
        return limits.callerOf(exchange)
                .onErrorReturn(UncountableRequestException.class, Caller.ANONYMOUS)
                .flatMap(caller -> passage.queue(caller, settings.longestWait()));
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
        Mono<Void> queue(Caller caller, Duration longestWait) {
            long start = System.nanoTime();
            Sinks.One<Boolean> turn = Sinks.one();
            Ticket ticket = gate.queue(
                    partyOf(caller), TimeUnit.MICROSECONDS.convert(longestWait), clock.micros(), turn::tryEmitValue);
            AtomicBoolean isWaiting = new AtomicBoolean(true);
            Supplier<Mono<Void>> shed = () -> {
                leave(ticket, Result.ABANDONED);
                return shed(caller, System.nanoTime() - start);
            };
            return turn.asMono()
                    .timeout(longestWait, Mono.defer(() -> {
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
                    .flatMap(goesOn -> goesOn && state.raw().isConnected()
                            ? send(ticket)
                            : shed.get().then(Mono.defer(() -> Refusal.shed().send(exchange))));
        }

        /** The request has its place until the response begins, so a stream or a WebSocket holds none. */
        @SuppressWarnings("FutureReturnValueIgnored")
        Mono<Void> send(Ticket ticket) {
            reporter.conclude(state);
            state.onResponse(() -> leave(ticket, resultOfTheResponse()));
            state.end().thenRun(() -> leave(ticket, Result.ABANDONED));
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
            log.warn("The upstream " + Upstreams.nameOf(route.getUri())
                    + " is overloaded; LoadShedding is in shadow, or it would hold requests back");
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
                log.warn("The upstream " + Upstreams.nameOf(route.getUri()) + " is overloaded, and requests are shed");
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
                return Result.ABANDONED;
            }
            HttpStatusCode status = requireNonNullElse(exchange.getResponse().getStatusCode(), HttpStatus.OK);
            return DISTRESS.contains(status.value()) ? Result.FAILED : Result.ANSWERED;
        }

        /** An error that the client has caused says nothing of the upstream. */
        private Result resultOf(Throwable error) {
            boolean isTheClients = !state.raw().isConnected()
                    || NestedExceptionUtils.getMostSpecificCause(error) instanceof UncountableRequestException
                    || (error instanceof ErrorResponse response
                            && response.getStatusCode().is4xxClientError());
            return wasSent() && !isTheClients ? Result.FAILED : Result.ABANDONED;
        }

        private boolean wasSent() {
            return exchange.getAttribute(ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR) != null;
        }
    }
}
