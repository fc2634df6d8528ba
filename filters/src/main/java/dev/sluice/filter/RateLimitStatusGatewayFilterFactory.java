package dev.sluice.filter;

import dev.sluice.internal.gateway.RateLimitHandler;
import dev.sluice.internal.gateway.RateLimitStatusFilter;
import dev.sluice.internal.gateway.RateLimitStatusHandler;
import dev.sluice.internal.gateway.SetupException;
import java.util.Set;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory;

/** {@code RateLimitStatus}: answers with the caller's own limits and what is left of them. It spends the IP layer only. */
public final class RateLimitStatusGatewayFilterFactory extends AbstractGatewayFilterFactory<LimitArguments> {
    private final RateLimitHandler handler;
    private final RateLimitStatusHandler limits;

    RateLimitStatusGatewayFilterFactory(RateLimitHandler handler, RateLimitStatusHandler limits) {
        super(LimitArguments.class);
        this.handler = handler;
        this.limits = limits;
    }

    /** The filter, for the Java DSL. */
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
        return new RateLimitStatusFilter(handler, limits, order);
    }
}
