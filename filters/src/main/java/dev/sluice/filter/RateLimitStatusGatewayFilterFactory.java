package dev.sluice.filter;

import dev.sluice.internal.gateway.RateLimitStatusFilter;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.lifecycle.Engine;
import java.util.Set;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory;

/** {@code RateLimitStatus}: answers with the caller's own limits and what is left of them. It spends the IP layer only. */
public final class RateLimitStatusGatewayFilterFactory extends AbstractGatewayFilterFactory<LimitArguments> {
    private final Engine engine;

    RateLimitStatusGatewayFilterFactory(Engine engine) {
        super(LimitArguments.class);
        this.engine = engine;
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
        if (!engine.hasPolicySource()) {
            throw new SetupException(name() + ": it shows the limits of policy files, and none are set");
        }
        int order = RateLimitGatewayFilterFactory.order(arguments.get("order"), name());
        return new RateLimitStatusFilter(engine.limiter, engine.clock, order);
    }
}
