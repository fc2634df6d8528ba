package dev.sluice.app;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.edge.route.KnownNames;
import dev.sluice.edge.route.StrictRoutes;
import dev.sluice.internal.gateway.LoadSheddingHandler;
import dev.sluice.internal.gateway.OldPrefix;
import dev.sluice.internal.gateway.RouteChains;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.InlineLimit;
import dev.sluice.internal.policy.load.InvalidPolicyException;
import dev.sluice.internal.policy.load.Problem;
import dev.sluice.internal.policy.load.Problem.Severity;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.FilterDefinition;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.GatewayFilterFactory;
import org.springframework.cloud.gateway.filter.ratelimit.PrincipalNameKeyResolver;
import org.springframework.cloud.gateway.handler.predicate.PredicateDefinition;
import org.springframework.cloud.gateway.handler.predicate.RoutePredicateFactory;
import org.springframework.cloud.gateway.route.Route;

/**
 * Checks routes with the gateway's own beans, so that it finds what start-up would. It opens no port and no connection. Of a
 * host app's routes it checks only Sluice's filters, since the rest may be the app's own.
 */
final class RouteChecker implements AutoCloseable {

    private static final String ROUTES = GatewayProperties.PREFIX + ".routes";
    private static final String DEFAULTS = GatewayProperties.PREFIX + ".default-filters";

    /** A route before its placeholders are known. */
    record Definition(
            @Nullable String id,
            @Nullable String uri,
            @DefaultValue("true") boolean enabled,
            @DefaultValue List<PredicateDefinition> predicates,
            @DefaultValue List<FilterDefinition> filters) {}

    private final RouteBeans beans;
    private final boolean isHostApp;
    private final KnownNames known;
    private final Set<String> sluicesFilters = new TreeSet<>();
    private final List<Problem> problems = new ArrayList<>();
    private int routes;

    /** Takes the policy whose plans an inline limit may name, if it is known. */
    RouteChecker(@Nullable Policy policy, boolean isHostApp) {
        this.isHostApp = isHostApp;
        beans = new RouteBeans(policy);
        known = new KnownNames(beans.context());
        known.filters().values().stream()
                .filter(factory -> factory.getClass().getName().startsWith("dev.sluice."))
                .forEach(factory -> sluicesFilters.add(factory.name()));
    }

    List<Problem> problems() {
        return problems.stream().distinct().toList();
    }

    int routes() {
        return routes;
    }

    void check(Path path) throws IOException {
        int before = routes;
        int problemsBefore = problems.size();
        RoutesFile.read(path, problems).forEach(this::check);
        if (routes == before && problems.size() == problemsBefore) {
            problems.add(new Problem(
                    Severity.WARNING, new Origin(path.toString(), 0), "", "it has no routes under " + ROUTES));
        }
    }

    private void check(RoutesFile file) {
        StrictRoutes.unknownFields(List.of(file.properties()))
                .forEach(field -> problems.add(file.problem(
                        Severity.ERROR,
                        GatewayProperties.PREFIX + "." + field,
                        field + ": unknown field. " + StrictRoutes.ADVICE)));
        OldPrefix.find(List.of(file.properties()), isHostApp)
                .ifPresent(use -> problems.add(file.problem(Severity.ERROR, use.property(), use.advice())));
        attempt(file, GatewayProperties.PREFIX, () -> {
            List<FilterDefinition> defaults = file.binder()
                    .bind(DEFAULTS, Bindable.listOf(FilterDefinition.class))
                    .orElseGet(List::of);
            List<Definition> definitions = file.binder()
                    .bind(ROUTES, Bindable.listOf(Definition.class))
                    .orElseGet(List::of);
            List<GatewayFilter> shared = filters(file, DEFAULTS, "defaultFilters", defaults);
            Map<String, Route> lastToEachUpstream = new HashMap<>();
            for (int i = 0; i < definitions.size(); i++) {
                routes++;
                if (definitions.get(i).enabled()) {
                    check(file, ROUTES + "[" + i + "]", definitions.get(i), shared, lastToEachUpstream);
                }
            }
        });
    }

    private void check(
            RoutesFile file,
            String place,
            Definition definition,
            List<GatewayFilter> shared,
            Map<String, Route> earlier) {
        String id = requireNonNullElse(definition.id(), UUID.randomUUID().toString());
        List<GatewayFilter> own = filters(file, place + ".filters", id, definition.filters());
        for (int i = 0; i < definition.predicates().size() && !isHostApp; i++) {
            PredicateDefinition predicate = definition.predicates().get(i);
            attempt(file, itemOf(file, place + ".predicates", i), () -> {
                RoutePredicateFactory<?> factory = known.predicate(predicate.getName());
                if (!hasPlaceholder(predicate.getArgs())) {
                    beans.predicate(factory, predicate);
                }
            });
        }
        if (definition.predicates().isEmpty()) {
            problems.add(file.problem(
                    Severity.ERROR, place, RouteChains.describe(id) + " needs a predicate, such as Path=/**"));
        }
        if (definition.uri() == null) {
            problems.add(file.problem(Severity.ERROR, place, RouteChains.describe(id) + " needs a uri"));
        }
        String uri = requireNonNullElse(definition.uri(), "${uri}");
        attempt(file, place, () -> {
            Route route = Route.async()
                    .id(id)
                    .uri(uri.contains("${") ? "http://unknown-" + Integer.toHexString(uri.hashCode()) : uri)
                    .predicate(exchange -> true)
                    .filters(shared)
                    .filters(own)
                    .build();
            if (!isHostApp) {
                KnownNames.checkUri(route);
            }
            RouteChains.check(route, beans.context().getBean(Engine.class).policy());
            if (RouteChains.of(route).sheds()) {
                Route other =
                        earlier.put(route.getUri().getScheme() + route.getUri().getAuthority(), route);
                beans.context()
                        .getBean(LoadSheddingHandler.class)
                        .configureLimiters(
                                Stream.of(other, route).filter(Objects::nonNull).toList());
            }
        });
    }

    private List<GatewayFilter> filters(
            RoutesFile file, String list, String routeId, List<FilterDefinition> definitions) {
        List<GatewayFilter> filters = new ArrayList<>();
        for (int i = 0; i < definitions.size(); i++) {
            FilterDefinition definition = withStandIns(definitions.get(i));
            String place = itemOf(file, list, i);
            String name = String.valueOf(definition.getName());
            if (isHostApp && Phrases.nearest(name, sluicesFilters) == null) {
                continue;
            }
            attempt(file, place, () -> {
                GatewayFilterFactory<?> factory = known.filter(name);
                if (!hasPlaceholder(definition.getArgs())) {
                    filters.add(beans.filter(factory, definition, routeId));
                } else if (sluicesFilters.contains(name)) {
                    problems.add(file.problem(
                            Severity.WARNING,
                            place,
                            name + " is not checked: an argument is known only when the gateway starts"));
                }
            });
        }
        return filters;
    }

    /** A vendor's key is meant to be a placeholder, and a host app's resolver is not here. So the filter is checked with others in their places. */
    private FilterDefinition withStandIns(FilterDefinition definition) {
        if (isHostApp) {
            definition
                    .getArgs()
                    .replaceAll((name, value) -> InlineLimit.fieldOf(name).equals(InlineLimit.KEY_RESOLVER)
                            ? PrincipalNameKeyResolver.BEAN_NAME
                            : value);
        }
        if ("UpstreamKey".equals(definition.getName())) {
            definition.getArgs().replaceAll((name, value) -> value.replaceAll("\\$\\{[^}]*}", "key"));
        }
        return definition;
    }

    /** The property of a list's item, or of the list if that is written as one value. */
    private static String itemOf(RoutesFile file, String list, int index) {
        return file.names().anyMatch(name -> name.toString().equals(list)) ? list : list + "[" + index + "]";
    }

    private static boolean hasPlaceholder(Map<String, String> arguments) {
        return arguments.values().stream().anyMatch(value -> value.matches("(?s).*[$#]\\{.*"));
    }

    private void attempt(RoutesFile file, String place, Runnable step) {
        try {
            step.run();
        } catch (BindException e) {
            problems.add(file.problem(
                    Severity.ERROR,
                    e.getName().toString(),
                    e.getName() + " cannot be read; check its form and its indentation"));
        } catch (SetupException | InvalidPolicyException | IllegalArgumentException e) {
            String.valueOf(e.getMessage())
                    .lines()
                    .forEach(line ->
                            problems.add(file.problem(Severity.ERROR, place, line.replaceFirst(": error: ", ": "))));
        }
    }

    @Override
    public void close() {
        beans.context().close();
    }
}
