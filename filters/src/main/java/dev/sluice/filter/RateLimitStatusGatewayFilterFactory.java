package dev.sluice.filter;

import dev.sluice.policy.Layer;
import java.util.Set;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** {@code RateLimitStatus}: answers with the caller's own limits and what is left of them. It spends the IP layer only. */
public final class RateLimitStatusGatewayFilterFactory extends AbstractGatewayFilterFactory<LimitArguments> {
    private final RateLimitHandler handler;
    private final RateLimitStatusHandler limits;

    public RateLimitStatusGatewayFilterFactory(RateLimitHandler handler, RateLimitStatusHandler limits) {
        super(LimitArguments.class);
        this.handler = handler;
        this.limits = limits;
    }

    /** For the Java DSL. */
    public GatewayFilter fromPolicy() {
        return apply(new LimitArguments());
    }

    @Override
    public GatewayFilter apply(LimitArguments arguments) {
        if (!Set.of("order").containsAll(arguments.keySet())) {
            throw new SetupException(name() + ": its only argument is order");
        }
        if (!handler.hasPolicySource()) {
            throw new SetupException(name() + ": it shows the limits of policy files, and none are set");
        }
        int order = RateLimitGatewayFilterFactory.order(arguments.get("order"), name());
        return new StatusFilter(new RateLimitFilter(name(), Layer.IP, null, order, handler), limits);
    }

    /** It comes after the route's own filters of the same order, so that those see the request too. */
    record StatusFilter(RateLimitFilter ipLayer, RateLimitStatusHandler limits) implements GatewayFilter, Ordered {
        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next) {
            return ipLayer.filter(exchange, limits::send);
        }

        @Override
        public int getOrder() {
            return ipLayer.getOrder() + 1;
        }
    }
}
