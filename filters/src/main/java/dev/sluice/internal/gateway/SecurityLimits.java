package dev.sluice.internal.gateway;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.body.BodyBuffer;
import dev.sluice.internal.lifecycle.Decider;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.response.Refusal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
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

/**
 * Holds the requests that Spring Security answers itself to the IP limits. They never reach a route's filters, so guessing
 * tokens would be free. It has a step on each side of Spring Security, and a request that passes costs the store nothing more.
 */
public record SecurityLimits(RouteLocator routes) {

    /** Marks a request that has passed Spring Security, or that has been charged for its answer. */
    private static final String DEALT_WITH = SecurityLimits.class.getName();

    private static final LimitChain IP_LAYER = LimitChain.of(Set.of(Layer.IP), List.of());

    /** The IP limits of a request: the policy's, and those of the route that it would take. */
    private record IpLimits(@Nullable Route route, LimitChain chain) {}

    /** The step before Spring Security. */
    public Mono<Void> before(ServerWebExchange exchange, WebFilterChain security) {
        if (WebServerApplicationContext.hasServerNamespace(exchange.getApplicationContext(), "management")) {
            return security.filter(exchange);
        }
        Mono<Void> watched = Mono.defer(() -> security.filter(
                        exchange.mutate().response(new Watched(exchange)).build()))
                .then(unlessRefused(exchange, Mono.empty(), Mono.empty()));
        return ExchangeAdapter.step(exchange, adapter -> {
            Decider decider = adapter.lifecycle().decider();
            return decider == null || !decider.isAddressTurnedAway()
                    ? watched
                    : refusalOf(exchange, false)
                            .map(refusal -> refusal.send(exchange))
                            .defaultIfEmpty(watched)
                            .flatMap(Function.identity());
        });
    }

    /** The step after it. */
    public Mono<Void> after(ServerWebExchange exchange, WebFilterChain next) {
        exchange.getAttributes().put(DEALT_WITH, true);
        return next.filter(exchange);
    }

    /** Sends an answer. If it is Spring Security's own, the request is charged first, and may get a refusal in its place. */
    private Mono<Void> unlessRefused(ServerWebExchange exchange, Mono<Void> answer, Mono<Void> discard) {
        return Mono.defer(() -> exchange.getAttributes().put(DEALT_WITH, true) != null
                ? answer
                : refusalOf(exchange, true)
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

    /** Decides under the request's IP limits. It is empty unless one of those refuses. */
    private Mono<Refusal> refusalOf(ServerWebExchange exchange, boolean isTurnedAway) {
        ExchangeAdapter adapter = ExchangeAdapter.of(exchange);
        return limitsOf(exchange)
                .flatMap(limits -> adapter.lifecycle().loop().call(() -> {
                    Decider decider = adapter.lifecycle().decider();
                    Route route = limits.route();
                    String id = route == null ? "" : route.getId();
                    return (decider == null
                                    ? Mono.<Decision>empty()
                                    : isTurnedAway
                                            ? decider.reject(id, limits.chain())
                                            : decider.prepay(id, limits.chain()))
                            .doOnNext(decision -> Optional.ofNullable(route)
                                    .ifPresent(taken -> exchange.getAttributes()
                                            .put(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR, taken)))
                            .filter(decision -> !(decision instanceof Decision.Rejected))
                            .map(adapter::refusalOf);
                }));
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
