package dev.sluice.internal.gateway;

import com.github.benmanes.caffeine.cache.Cache;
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
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.boot.web.server.context.WebServerApplicationContext;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.ServerWebExchangeDecorator;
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

    /**
     * The addresses that have used a limit up in this way, and when it is whole again. Until then, their counters are read before a
     * guess is checked.
     */
    private final Cache<String, Instant> exhausted = Caffeine.newBuilder()
            .maximumSize(MOST_REMEMBERED)
            .executor(Runnable::run)
            .build();

    /** The IP limits of a request: the policy's, and those of the route that it would take. */
    private record IpLimits(@Nullable Route route, LimitChain chain) {}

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
        Instant until = exhausted.getIfPresent(networkOf(exchange));
        RequestState state = until != null && until.isAfter(clock.now()) ? handler.stateOf(exchange) : null;
        return state == null
                ? watched
                : limitsOf(exchange)
                        .filterWhen(limits -> isExceeded(limits.chain(), state, exchange))
                        .flatMap(limits -> turnAway(limits, state, exchange))
                        .map(refusal -> refusal.send(exchange))
                        .defaultIfEmpty(watched)
                        .flatMap(Function.identity());
    }

    /** The step after it. */
    public Mono<Void> after(ServerWebExchange exchange, WebFilterChain next) {
        exchange.getAttributes().put(DEALT_WITH, true);
        return next.filter(exchange);
    }

    /** Reads the limits, but none that this caller may turn out to be exempt from. */
    private Mono<Boolean> isExceeded(LimitChain chain, RequestState state, ServerWebExchange exchange) {
        Plan plan = new Admission(state.policy(), state.interventions(), chain, clock.now(), Limit::needsCaller)
                .reject(state.request(exchange), Caller.ANONYMOUS, Rejection.NO_KEY);
        return Flux.fromIterable(plan.charges())
                .filter(charge -> charge.quota().canRefuse())
                .flatMap(limiter::inspect)
                .any(result -> result.readings().get(0).isExceeded())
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
                            forgetAnswer(exchange.getResponse());
                            return discard.then(refusal.send(exchange));
                        })
                        .defaultIfEmpty(answer)
                        .flatMap(Function.identity()));
    }

    /** Removes all that tells a right guess from a wrong one. A login's session is lost with its cookie, which is set at the commit. */
    private static void forgetAnswer(ServerHttpResponse response) {
        Stream.of(
                        HttpHeaders.WWW_AUTHENTICATE,
                        HttpHeaders.LOCATION,
                        HttpHeaders.CONTENT_LENGTH,
                        HttpHeaders.SET_COOKIE)
                .forEach(response.getHeaders()::remove);
        response.beforeCommit(
                () -> Mono.fromRunnable(() -> response.getCookies().clear()));
    }

    private Mono<Refusal> charge(ServerWebExchange exchange) {
        RequestState state = handler.stateOf(exchange);
        return state == null ? Mono.empty() : limitsOf(exchange).flatMap(limits -> turnAway(limits, state, exchange));
    }

    private Mono<Refusal> turnAway(IpLimits limits, RequestState state, ServerWebExchange exchange) {
        Route route = limits.route();
        if (route != null) {
            exchange.getAttributes().put(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR, route);
        }
        return handler.turnAway(route == null ? "" : route.getId(), limits.chain(), state, exchange)
                .doOnSuccess(refusal -> state.statuses().stream()
                        .filter(status -> status.refuses() || status.requestsLeft() == 0)
                        .map(status -> Math.max(
                                status.reading().resetMicros(), status.reading().waitMicros()))
                        .forEach(micros -> exhausted
                                .asMap()
                                .merge(
                                        networkOf(exchange),
                                        clock.now().plus(micros, ChronoUnit.MICROS),
                                        BinaryOperator.maxBy(Comparator.naturalOrder()))));
    }

    private Mono<IpLimits> limitsOf(ServerWebExchange exchange) {
        return RouteChains.firstTaking(routes.getRoutes(), new HeadOnly(exchange))
                .map(route -> new IpLimits(route, withInlineLimitsOf(route)))
                .defaultIfEmpty(new IpLimits(null, IP_LAYER));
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

    /** An exchange for predicates that run outside Gateway. They can neither take its body nor leave a buffer in its attributes. */
    private static final class HeadOnly extends ServerWebExchangeDecorator {

        private final Map<String, Object> attributes;

        HeadOnly(ServerWebExchange exchange) {
            super(exchange);
            this.attributes = new HashMap<>(exchange.getAttributes());
        }

        @Override
        public Map<String, Object> getAttributes() {
            return attributes;
        }

        @Override
        public ServerHttpRequest getRequest() {
            return new ServerHttpRequestDecorator(super.getRequest()) {
                @Override
                public Flux<DataBuffer> getBody() {
                    return Flux.empty();
                }
            };
        }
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
