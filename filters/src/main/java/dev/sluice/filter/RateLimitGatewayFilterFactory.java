package dev.sluice.filter;

import dev.sluice.internal.caller.KeyResolvers;
import dev.sluice.internal.caller.RouteKey;
import dev.sluice.internal.gateway.RateLimitFilter;
import dev.sluice.internal.gateway.RouteChains;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.load.InlineLimit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory;
import org.springframework.cloud.gateway.support.NameUtils;
import org.springframework.core.Ordered;

/**
 * Makes one of the three filters. Without arguments, a filter enforces its layer of the policy. With them, it enforces
 * that one limit on its route.
 */
public abstract sealed class RateLimitGatewayFilterFactory extends AbstractGatewayFilterFactory<LimitArguments>
        permits IpRateLimitGatewayFilterFactory,
                KeyRateLimitGatewayFilterFactory,
                EndpointRateLimitGatewayFilterFactory {

    /**
     * Their place among the filters: ahead of every route filter, and of Gateway's own step that reads the body for
     * {@code Retry}.
     */
    public static final int DEFAULT_ORDER = Ordered.HIGHEST_PRECEDENCE + 500;

    private final Layer layer;
    private final Engine engine;
    private final KeyResolvers resolvers;

    RateLimitGatewayFilterFactory(Layer layer, Engine engine, KeyResolvers resolvers) {
        super(LimitArguments.class);
        this.layer = layer;
        this.engine = engine;
        this.resolvers = resolvers;
    }

    /** The filter without arguments, for the Java DSL. */
    public GatewayFilter fromPolicy() {
        return apply(new LimitArguments());
    }

    @Override
    public List<String> shortcutFieldOrder() {
        return List.of("limit", "burst");
    }

    @Override
    public GatewayFilter apply(LimitArguments arguments) {
        String where = describe(arguments, name());
        if (arguments.keySet().stream().anyMatch(key -> key.startsWith(NameUtils.GENERATED_NAME_PREFIX))) {
            throw new SetupException(where + ": expected a limit and an optional burst, as in " + name() + "=20/s,40");
        }
        Map<String, String> fields = new HashMap<>(arguments);
        int order = order(fields.remove("order"), where);
        if (fields.isEmpty() && !engine.hasPolicySource()) {
            throw new SetupException(where
                    + ": a filter without arguments takes its limits from policy files, and none are set. "
                    + "Set sluice.policies.directory (--policies) or sluice.policies.kubernetes.enabled, or give it a limit, as in "
                    + name() + "=20/s");
        }
        RouteKey key = keyOf(fields, where);
        if (key != null) {
            fields.putIfAbsent(InlineLimit.KEY_RESOLVER, "default");
        }
        GatewayFilter filter = new RateLimitFilter(
                name(), layer, fields.isEmpty() ? null : new InlineLimit(layer, fields, where), key);
        // A resolver may read what earlier filters have set, so its limit stays at its place in the list, as Gateway's
        // own does.
        return key != null && !arguments.containsKey("order") ? filter : new OrderedGatewayFilter(filter, order);
    }

    private @Nullable RouteKey keyOf(Map<String, String> fields, String where) {
        try {
            return resolvers.of(layer, fields, where);
        } catch (IllegalArgumentException e) {
            throw new SetupException(where + ": " + e.getMessage());
        }
    }

    /** A filter and its route, as a message names them. */
    static String describe(LimitArguments arguments, String filter) {
        String route = arguments.getRouteId();
        return route == null ? filter : RouteChains.describe(route) + ", " + filter;
    }

    static int order(@Nullable String text, String where) {
        try {
            return text == null ? DEFAULT_ORDER : Integer.parseInt(text.strip());
        } catch (NumberFormatException e) {
            throw new SetupException(
                    where + ": order: expected a whole number, found " + Phrases.quoted(String.valueOf(text)));
        }
    }
}
