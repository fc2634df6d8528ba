package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.caller.RouteKey;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.InlineLimit;
import java.net.URI;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotationAwareOrderComparator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Groups a route's filters into chains and names their inline limits, which takes seeing the whole route. */
public final class RouteChains {

    /** What Gateway calls a route that was given no id; it differs from process to process. */
    private static final Pattern INVENTED_ID = Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");

    private static final int MAX_ROUTE_NAME_LENGTH = 48;

    /** Each route's chains, by identity and only while Gateway keeps the route: it builds new ones at every refresh. */
    private static final Cache<Route, RouteChains> KNOWN =
            Caffeine.newBuilder().weakKeys().executor(Runnable::run).build();

    private final String routeId;
    private final URI upstream;

    /**
     * Whether this is a status route, which spends the IP layer only. A caller that has used up its plan can still ask
     * about it, whatever the default filters are.
     */
    private final boolean showsStatus;

    private final @Nullable LoadSheddingFilter shedding;
    private final @Nullable Set<String> plans;
    private final Map<RateLimitFilter, LimitChain> chains = new ConcurrentHashMap<>();
    private final List<LimitChain> inOrder = new ArrayList<>();
    private final Map<Layer, Integer> positions = new EnumMap<>(Layer.class);
    private final Map<String, RouteKey> keys = new ConcurrentHashMap<>();
    private final Map<String, InlineLimit> named = new HashMap<>();

    /** Takes the plans that an inline limit may exempt, or null for any. */
    RouteChains(Route route, @Nullable Set<String> plans) {
        this.routeId = route.getId();
        this.upstream = route.getUri();
        this.plans = plans;
        List<GatewayFilter> filters = new ArrayList<>(route.getFilters());
        this.shedding = filters.stream()
                .map(RouteChains::unwrap)
                .filter(LoadSheddingFilter.class::isInstance)
                .map(LoadSheddingFilter.class::cast)
                .reduce((earlier, later) -> later)
                .orElse(null);
        AnnotationAwareOrderComparator.sort(filters);
        this.showsStatus = filters.stream().anyMatch(filter -> unwrap(filter) instanceof RateLimitStatusFilter);
        if (filters.stream()
                        .filter(filter -> unwrap(filter) instanceof RateLimitFilter ours && ours.inline() != null)
                        .count()
                > Limit.MAX_IN_ONE_PLACE) {
            throw new SetupException(
                    describe(routeId) + ": expected at most " + Limit.MAX_IN_ONE_PLACE + " inline limits");
        }
        List<RateLimitFilter> neighbours = new ArrayList<>();
        int order = 0;
        for (GatewayFilter filter : filters) {
            RateLimitFilter ours = unwrap(filter) instanceof RateLimitFilter found ? found : null;
            if (ours == null || orderOf(filter) != order) {
                link(neighbours);
                neighbours.clear();
            }
            if (unwrap(filter) instanceof RateLimitStatusFilter) {
                inOrder.add(LimitChain.STATUS);
            }
            if (ours != null) {
                neighbours.add(ours);
                order = orderOf(filter);
            }
        }
        link(neighbours);
    }

    /** Throws if the route's limits cannot work, which a request would otherwise be the first to find. */
    public static void check(Route route, @Nullable Policy policy) {
        new RouteChains(route, policy == null ? null : policy.planNames());
    }

    public static RouteChains of(Route route) {
        return KNOWN.get(route, unused -> new RouteChains(route, null));
    }

    /** The first of the routes whose predicates take a request. */
    public static Mono<Route> firstTaking(Flux<Route> routes, ServerWebExchange exchange) {
        return routes.filterWhen(
                        route -> Mono.defer(() -> Mono.from(route.getPredicate().apply(exchange)))
                                .onErrorReturn(false))
                .next();
    }

    /**
     * A filter's chain. A filter that the host app has wrapped in one of its own cannot be seen on the route, and
     * decides alone.
     */
    LimitChain chainOf(RateLimitFilter filter) {
        LimitChain chain = chains.get(filter);
        return chain != null ? chain : linkAlone(filter);
    }

    /** The resolvers of a chain's limits, by the ids of those. */
    Map<String, RouteKey> keysOf(LimitChain chain) {
        return chain.inline().stream()
                .map(Limit::id)
                .filter(keys::containsKey)
                .collect(Collectors.toMap(id -> id, id -> requireNonNull(keys.get(id))));
    }

    /** The filter that sheds load. It is the last that is listed, so a route's own replaces one among the default filters. */
    @Nullable
    LoadSheddingFilter shedding() {
        return shedding;
    }

    public boolean sheds() {
        return shedding != null;
    }

    /** The chains, in the order in which a request meets them. */
    public synchronized List<LimitChain> all() {
        return List.copyOf(inOrder);
    }

    public static String describe(String routeId) {
        return INVENTED_ID.matcher(routeId).matches() ? "a route without an id" : "route " + Phrases.quoted(routeId);
    }

    private synchronized LimitChain linkAlone(RateLimitFilter filter) {
        InlineLimit inline = filter.inline();
        if (inline != null && inline.name() == null) {
            throw new SetupException(
                    describe(routeId) + ", " + filter + ": a limit inside another filter needs a name");
        }
        if (!chains.containsKey(filter)) {
            link(List.of(filter));
        }
        return requireNonNull(chains.get(filter));
    }

    private void link(List<RateLimitFilter> filters) {
        EnumSet<Layer> policyLayers = EnumSet.noneOf(Layer.class);
        List<Limit> limits = new ArrayList<>();
        for (RateLimitFilter filter : filters) {
            if (showsStatus && filter.layer() != Layer.IP) {
                continue;
            }
            InlineLimit inline = filter.inline();
            Limit limit = inline == null ? null : limitOf(inline, filter);
            if (inline == null) {
                policyLayers.add(filter.layer());
            } else if (limit != null) {
                limits.add(limit);
                Optional.ofNullable(filter.key()).ifPresent(key -> keys.put(limit.id(), key));
            }
        }
        LimitChain chain = LimitChain.of(policyLayers, limits);
        filters.forEach(filter -> chains.put(filter, chain));
        if (!filters.isEmpty()) {
            inOrder.add(chain);
        }
    }

    private @Nullable Limit limitOf(InlineLimit inline, RateLimitFilter filter) {
        String where = describe(routeId) + ", " + filter;
        boolean invented = INVENTED_ID.matcher(routeId).matches();
        if (invented && inline.name() == null) {
            throw new SetupException(where + " to " + upstream + ": replicas could not agree on this limit's counters. "
                    + "Give the route an id that is not a UUID, or the limit a name");
        }
        String name = Objects.requireNonNullElseGet(inline.name(), () -> nameAfterPosition(filter.layer()));
        InlineLimit namesake = named.putIfAbsent(name.toLowerCase(Locale.ROOT), inline);
        if (namesake != null && !namesake.isSameAs(inline)) {
            throw new SetupException(where + ": two different limits are named " + Phrases.quoted(name));
        }
        return inline.on(invented ? upstream.toString() : routeId, name, plans);
    }

    private String nameAfterPosition(Layer layer) {
        String id = routeId.replaceAll("[^\\w.-]", "-");
        return id.substring(0, Math.min(id.length(), MAX_ROUTE_NAME_LENGTH)) + "-" + layer + "-"
                + positions.merge(layer, 1, Integer::sum);
    }

    private static int orderOf(GatewayFilter filter) {
        return filter instanceof Ordered ordered ? ordered.getOrder() : Ordered.LOWEST_PRECEDENCE;
    }

    private static GatewayFilter unwrap(GatewayFilter filter) {
        return filter instanceof OrderedGatewayFilter ordered ? unwrap(ordered.getDelegate()) : filter;
    }
}
