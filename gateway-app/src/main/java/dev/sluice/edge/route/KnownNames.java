package dev.sluice.edge.route;

import dev.sluice.edge.upstream.Proxy;
import dev.sluice.internal.gateway.RouteChains;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.policy.Phrases;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.cloud.gateway.filter.factory.GatewayFilterFactory;
import org.springframework.cloud.gateway.handler.predicate.RoutePredicateFactory;
import org.springframework.cloud.gateway.route.Route;

/** What sluice.jar has to build routes from. Start-up and {@code check} both refuse any other name in these words. */
public final class KnownNames {

    private static final Set<String> OTHER_SCHEMES = Set.of("forward", "no");
    private static final String HOST_APP =
            " If it comes from your own app, run that app with Sluice's library, and check its routes with --host-app";

    private final Map<String, GatewayFilterFactory<?>> filters = new TreeMap<>();
    private final Map<String, RoutePredicateFactory<?>> predicates = new TreeMap<>();

    public KnownNames(ListableBeanFactory beans) {
        beans.getBeansOfType(GatewayFilterFactory.class)
                .values()
                .forEach(factory -> filters.put(factory.name(), factory));
        beans.getBeansOfType(RoutePredicateFactory.class)
                .values()
                .forEach(factory -> predicates.put(factory.name(), factory));
    }

    public Map<String, GatewayFilterFactory<?>> filters() {
        return filters;
    }

    public GatewayFilterFactory<?> filter(@Nullable String name) {
        if ("RequestRateLimiter".equals(name)) {
            throw new SetupException(
                    "sluice.jar has no filter \"RequestRateLimiter\"; use IpRateLimit or KeyRateLimit instead");
        }
        return lookUp("filter", String.valueOf(name), filters);
    }

    public RoutePredicateFactory<?> predicate(@Nullable String name) {
        return lookUp("predicate", String.valueOf(name), predicates);
    }

    /** Throws unless a request can be sent there. Gateway would answer 503, or 200 with no body. */
    public static void checkUri(Route route) {
        String scheme = route.getUri().getScheme().toLowerCase(Locale.ROOT);
        if (!Proxy.isDirect(route) && !OTHER_SCHEMES.contains(scheme)) {
            throw new SetupException(
                    RouteChains.describe(route.getId()) + ": "
                            + (scheme.equals("lb")
                                    ? "sluice.jar has no service discovery for lb://. Use the service's DNS name, such as http://orders:8080"
                                    : "expected a uri that starts with http://, https://, ws://, wss:// or forward:, or no://op if a filter answers"));
        }
    }

    private static <T> T lookUp(String kind, String name, Map<String, T> known) {
        T factory = known.get(name);
        if (factory == null) {
            String nearest = Phrases.nearest(name, known.keySet());
            throw new SetupException(
                    nearest != null
                            ? "unknown " + kind + " " + Phrases.quoted(name) + "; did you mean "
                                    + Phrases.quoted(nearest) + "?"
                            : "sluice.jar has no " + kind + " " + Phrases.quoted(name) + "." + HOST_APP);
        }
        return factory;
    }
}
