package dev.sluice.filter;

import dev.sluice.internal.caller.KeyResolvers;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.policy.Layer;

/** {@code EndpointRateLimit}: the policy's {@code endpoints} limits, or one inline limit that is counted by key. */
public final class EndpointRateLimitGatewayFilterFactory extends RateLimitGatewayFilterFactory {

    EndpointRateLimitGatewayFilterFactory(Engine engine, KeyResolvers resolvers) {
        super(Layer.ENDPOINT, engine, resolvers);
    }
}
