package dev.sluice.filter;

import dev.sluice.internal.caller.KeyResolvers;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.policy.Layer;

/** {@code KeyRateLimit}: the limits of the caller's plan, or one inline limit that is counted by key. */
public final class KeyRateLimitGatewayFilterFactory extends RateLimitGatewayFilterFactory {

    KeyRateLimitGatewayFilterFactory(Engine engine, KeyResolvers resolvers) {
        super(Layer.KEY, engine, resolvers);
    }
}
