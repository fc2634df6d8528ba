package dev.sluice.filter;

import dev.sluice.policy.Layer;

/** {@code KeyRateLimit}: the limits of the caller's plan, or one inline limit that is counted by key. */
public final class KeyRateLimitGatewayFilterFactory extends RateLimitGatewayFilterFactory {

    public KeyRateLimitGatewayFilterFactory(RateLimitHandler handler) {
        super(Layer.KEY, handler);
    }
}
