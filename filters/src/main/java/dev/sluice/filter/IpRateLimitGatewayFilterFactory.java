package dev.sluice.filter;

import dev.sluice.internal.caller.KeyResolvers;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.policy.Layer;

/** {@code IpRateLimit}: the policy's {@code ip} limits, or one inline limit that is counted by address. */
public final class IpRateLimitGatewayFilterFactory extends RateLimitGatewayFilterFactory {

    IpRateLimitGatewayFilterFactory(Engine engine, KeyResolvers resolvers) {
        super(Layer.IP, engine, resolvers);
    }
}
