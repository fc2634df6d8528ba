package dev.sluice.internal.gateway;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Admission;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.identity.BodyBuffer;
import dev.sluice.internal.identity.ClientAddresses;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.reactivestreams.Publisher;
import org.springframework.boot.web.server.context.WebServerApplicationContext;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Holds the requests that Spring Security answers itself to the IP limits. They never reach a route's filters, so guessing
 * tokens would be free. It has a step on each side of Spring Security, and a request that passes costs the store nothing more.
 */
public final class SecurityLimits {

    /** Marks a request that has passed Spring Security, or that has been charged for its answer. */
    private static final String DEALT_WITH = SecurityLimits.class.getName();

    private static final LimitChain IP_LAYER = LimitChain.of(Set.of(Layer.IP), List.of());
    private static final int MOST_REMEMBERED = 100_000;

    private final RateLimitHandler handler;
    private final RateLimiter limiter;
    private final RouteLocator routes;
    private final ClientAddresses addresses;
    private final TimeSource clock;

    /** The addresses that have used a limit up in this way. Their counters are read before their next guess is checked. */
    private final Set<String> exhausted = Collections.newSetFromMap(Caffeine.newBuilder()
            .maximumSize(MOST_REMEMBERED)
            .executor(Runnable::run)
            .<String, Boolean>build()
            .asMap());

    public SecurityLimits(
            RateLimitHandler handler,
            RateLimiter limiter,
            RouteLocator routes,
            ClientAddresses addresses,
            TimeSource clock) {
        this.handler = handler;
        this.limiter = limiter;
        this.routes = routes;
        this.addresses = addresses;
        this.clock = clock;
    }

    /** The step before Spring Security. */
    public Mono<Void> before(ServerWebExchange exchange, WebFilterChain security) {
        if (WebServerApplicationContext.hasServerNamespace(exchange.getApplicationContext(), "management")) {
            return security.filter(exchange);
        }
        Mono<Void> watched = Mono.defer(() -> security.filter(
                        exchange.mutate().response(new Watched(exchange)).build()))
                .then(unlessRefused(exchange, Mono.empty(), Mono.empty()));
        RequestState state = exhausted.contains(networkOf(exchange)) ? handler.stateOf(exchange) : null;
        return state == null
                ? watched
                : isStillExhausted(state, exchange)
                        .filter(Boolean::booleanValue)
                        .flatMap(yes -> handler.turnAway("", IP_LAYER, state, exchange))
                        .map(refusal -> refusal.send(exchange))
                        .defaultIfEmpty(watched)
                        .flatMap(Function.identity());
    }

    /** The step after it. */
    public Mono<Void> after(ServerWebExchange exchange, WebFilterChain next) {
        exchange.getAttributes().put(DEALT_WITH, true);
        return next.filter(exchange);
    }

    /** Reads the policy's IP limits, but none that this caller may turn out to be exempt from. */
    private Mono<Boolean> isStillExhausted(RequestState state, ServerWebExchange exchange) {
        Plan plan = new Admission(state.policy(), state.interventions(), IP_LAYER, clock.now(), Limit::needsCaller)
                .reject(state.request(exchange), Caller.ANONYMOUS, Rejection.NO_KEY);
        return Flux.fromIterable(plan.charges())
                .filter(charge -> charge.quota().canRefuse())
                .flatMap(limiter::inspect)
                .any(result -> result.readings().get(0).isExceeded())
                .doOnNext(isExceeded -> {
                    if (!isExceeded && !plan.charges().isEmpty()) {
                        exhausted.remove(networkOf(exchange));
                    }
                })
                .onErrorReturn(false)
                .publishOn(Schedulers.fromExecutor(state.raw().eventLoop()));
    }

    /** Sends an answer. If it is Spring Security's own, the request is charged first, and may get a refusal in its place. */
    private Mono<Void> unlessRefused(ServerWebExchange exchange, Mono<Void> answer, Mono<Void> discard) {
        return Mono.defer(() -> exchange.getAttributes().put(DEALT_WITH, true) != null
                ? answer
                : charge(exchange)
                        .filter(refusal -> !exchange.getResponse().isCommitted())
                        .map(refusal -> {
                            Stream.of(HttpHeaders.WWW_AUTHENTICATE, HttpHeaders.LOCATION, HttpHeaders.CONTENT_LENGTH)
                                    .forEach(exchange.getResponse().getHeaders()::remove);
                            return discard.then(refusal.send(exchange));
                        })
                        .defaultIfEmpty(answer)
                        .flatMap(Function.identity()));
    }

    /** Spends the policy's IP limits, and those of the route that the request would have taken. */
    private Mono<Refusal> charge(ServerWebExchange exchange) {
        RequestState state = handler.stateOf(exchange);
        if (state == null) {
            return Mono.empty();
        }
        return RouteChains.firstTaking(routes.getRoutes(), exchange)
                .map(route -> {
                    exchange.getAttributes().put(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR, route);
                    return handler.turnAway(route.getId(), withInlineLimitsOf(route), state, exchange);
                })
                .defaultIfEmpty(Mono.defer(() -> handler.turnAway("", IP_LAYER, state, exchange)))
                .flatMap(Function.identity())
                .doOnSuccess(refusal -> {
                    if (state.statuses().stream().anyMatch(status -> status.refuses() || status.requestsLeft() == 0)) {
                        exhausted.add(networkOf(exchange));
                    }
                });
    }

    private static LimitChain withInlineLimitsOf(Route route) {
        return LimitChain.of(
                Set.of(Layer.IP),
                RouteChains.of(route).all().stream()
                        .flatMap(chain -> chain.inline().stream())
                        .toList());
    }

    private String networkOf(ServerWebExchange exchange) {
        return addresses.of(exchange).client().network();
    }

    /** The response that Spring Security writes to. */
    private final class Watched extends ServerHttpResponseDecorator {

        private final ServerWebExchange exchange;

        Watched(ServerWebExchange exchange) {
            super(exchange.getResponse());
            this.exchange = exchange;
        }

        @Override
        public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
            return unlessRefused(
                    exchange,
                    Mono.defer(() -> super.writeWith(body)),
                    Flux.from(body).doOnNext(BodyBuffer::release).then());
        }

        @Override
        public Mono<Void> setComplete() {
            return unlessRefused(exchange, Mono.defer(super::setComplete), Mono.empty());
        }
    }
}
