package dev.sluice.filter;

import dev.sluice.policy.Layer;

/** {@code IpRateLimit}: the policy's {@code ip} limits, or one inline limit that is counted by address. */
public final class IpRateLimitGatewayFilterFactory extends RateLimitGatewayFilterFactory {

    public IpRateLimitGatewayFilterFactory(RateLimitHandler handler) {
        super(Layer.IP, handler);
    }
}
