package dev.sluice.app;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import ch.qos.logback.classic.Level;
import dev.sluice.autoconfigure.SluiceAutoConfiguration;
import dev.sluice.edge.route.StrictRoutes;
import dev.sluice.internal.gateway.LoadSheddingHandler;
import dev.sluice.internal.gateway.RateLimitHandler;
import dev.sluice.internal.gateway.RouteChains;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.policy.load.InvalidPolicyException;
import dev.sluice.internal.policy.load.Phrases;
import dev.sluice.internal.policy.load.Problem;
import dev.sluice.internal.policy.load.Problem.Severity;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.web.context.reactive.AnnotationConfigReactiveWebApplicationContext;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.FilterDefinition;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.GatewayFilterFactory;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.support.ConfigurationService;
import org.springframework.cloud.gateway.support.HasRouteId;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.core.env.MutablePropertySources;
import org.springframework.core.env.PropertySource;
import reactor.core.publisher.Flux;

/**
 * Checks Sluice's filters on routes, with the library's own beans, so that it finds what start-up would. It opens no port and no
 * connection. Other filters, and predicates, may be a host app's own, and are not checked.
 */
final class RouteChecker implements AutoCloseable {

    private static final String ROUTES = GatewayProperties.PREFIX + ".routes";
    private static final String DEFAULTS = GatewayProperties.PREFIX + ".default-filters";

    /** A route without its predicates. */
    record Definition(
            @Nullable String id,
            @Nullable String uri,
            @DefaultValue List<FilterDefinition> filters) {}

    private final AnnotationConfigReactiveWebApplicationContext beans =
            new AnnotationConfigReactiveWebApplicationContext();
    private final Map<String, GatewayFilterFactory<?>> factories = new TreeMap<>();
    private final List<Problem> problems = new ArrayList<>();
    private int routes;

    /** Takes the policy whose plans an inline limit may name, if it is known. */
    RouteChecker(@Nullable Policy policy) {
        ((ch.qos.logback.classic.Logger) LoggerFactory.getLogger("dev.sluice.autoconfigure")).setLevel(Level.WARN);
        MutablePropertySources settings = beans.getEnvironment().getPropertySources();
        settings.stream().map(PropertySource::getName).toList().forEach(settings::remove);
        ConfigurationPropertySources.attach(beans.getEnvironment());
        beans.registerBean(RouteLocator.class, () -> Flux::empty);
        beans.registerBean(PolicySource.class, () -> () -> policy);
        beans.register(SluiceAutoConfiguration.class);
        beans.refresh();
        for (GatewayFilterFactory<?> factory :
                beans.getBeansOfType(GatewayFilterFactory.class).values()) {
            factories.put(factory.name(), factory);
        }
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
        file.names()
                .map(Object::toString)
                .filter(name -> name.matches("spring\\.cloud\\.gateway\\.(routes|default-filters)\\b.*"))
                .findFirst()
                .ifPresent(name -> problems.add(file.problem(
                        Severity.ERROR, name, "Gateway does not read this; routes belong under " + ROUTES)));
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
                check(file, ROUTES + "[" + i + "]", definitions.get(i), shared, lastToEachUpstream);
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
            beans.getBean(RateLimitHandler.class).check(route);
            if (RouteChains.of(route).sheds()) {
                Route other =
                        earlier.put(route.getUri().getScheme() + route.getUri().getAuthority(), route);
                beans.getBean(LoadSheddingHandler.class)
                        .configureGates(
                                Stream.of(other, route).filter(Objects::nonNull).toList());
            }
        });
    }

    private List<GatewayFilter> filters(
            RoutesFile file, String list, String routeId, List<FilterDefinition> definitions) {
        List<GatewayFilter> filters = new ArrayList<>();
        for (int i = 0; i < definitions.size(); i++) {
            FilterDefinition definition = definitions.get(i);
            String place = file.names().anyMatch(name -> name.toString().equals(list)) ? list : list + "[" + i + "]";
            String name = String.valueOf(definition.getName());
            String nearest = Phrases.nearest(name, factories.keySet());
            if (nearest != null && !factories.containsKey(name)) {
                problems.add(file.problem(
                        Severity.ERROR,
                        place,
                        "unknown filter " + Phrases.quoted(name) + "; did you mean " + Phrases.quoted(nearest) + "?"));
            } else if (nearest != null
                    && definition.getArgs().values().stream().anyMatch(value -> value.matches("(?s).*[$#]\\{.*"))) {
                problems.add(file.problem(
                        Severity.WARNING,
                        place,
                        name + " is not checked: an argument is known only when the gateway starts"));
            } else if (nearest != null) {
                attempt(
                        file,
                        place,
                        () -> filters.add(filter(requireNonNull(factories.get(name)), definition, routeId)));
            }
        }
        return filters;
    }

    /** Binds a filter's arguments as Gateway does. */
    private <C> GatewayFilter filter(GatewayFilterFactory<C> factory, FilterDefinition definition, String routeId) {
        C arguments = new ConfigurationService(beans, DefaultConversionService::getSharedInstance, () -> null)
                .with(factory)
                .name(factory.name())
                .properties(definition.getArgs())
                .bind();
        ((HasRouteId) arguments).setRouteId(routeId);
        return factory.apply(arguments);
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
        beans.close();
    }
}
