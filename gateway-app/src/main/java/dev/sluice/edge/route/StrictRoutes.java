package dev.sluice.edge.route;

import dev.sluice.internal.gateway.OldPrefix;
import dev.sluice.internal.gateway.SetupException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.route.RouteDefinition;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.core.env.Environment;
import reactor.core.publisher.Mono;

/** Stops start-up on routes that Gateway would accept although a typo has cost them their limits, or all of them. */
public final class StrictRoutes implements SmartInitializingSingleton {

    public static final String ADVICE =
            "A route's filters go under \"filters\", and a filter's arguments under \"args\"";

    private static final String ITEMS = "(\\[\\d+](\\.name|\\.args\\b.*)?)?";
    private static final Pattern ABOUT_ROUTES =
            Pattern.compile(Pattern.quote(GatewayProperties.PREFIX) + "\\.((routes|default-filters)\\[.*)");
    private static final Pattern KNOWN = Pattern.compile("default-filters" + ITEMS
            + "|routes\\[\\d+](\\.(id|uri|order|enabled|metadata\\b.*|(predicates|filters)" + ITEMS + "))?");

    private final RouteLocator routes;

    StrictRoutes(RouteLocator routes, GatewayProperties gateway, ListableBeanFactory beans, Environment environment) {
        OldPrefix.refuse(environment, false);
        this.routes = routes;
        List<String> unknown = unknownFields(ConfigurationPropertySources.get(environment));
        if (!unknown.isEmpty()) {
            throw new SetupException(String.join(": unknown field\n", unknown) + ": unknown field\n" + ADVICE);
        }
        KnownNames known = new KnownNames(beans);
        gateway.getDefaultFilters().forEach(filter -> known.filter(filter.getName()));
        for (RouteDefinition route : gateway.getRoutes()) {
            if (route.isEnabled()) {
                route.getFilters().forEach(filter -> known.filter(filter.getName()));
                route.getPredicates().forEach(predicate -> known.predicate(predicate.getName()));
            }
        }
    }

    @Override
    public void afterSingletonsInstantiated() {
        routes.getRoutes()
                .doOnNext(KnownNames::checkUri)
                .onErrorMap(
                        IllegalArgumentException.class,
                        error -> new SetupException("A route is invalid: " + error.getMessage()))
                .switchIfEmpty(Mono.error(
                        () -> new SetupException("There is no route. Pass --upstream URL, or list routes under "
                                + GatewayProperties.PREFIX + ".routes in application.yml")))
                .blockLast(Duration.ofSeconds(30));
    }

    /** Boot's own check for unbound properties does not look into a list inside a list. */
    public static List<String> unknownFields(Iterable<ConfigurationPropertySource> sources) {
        List<String> unknown = new ArrayList<>();
        for (var source : sources) {
            if (source instanceof IterableConfigurationPropertySource names) {
                names.stream()
                        .map(name -> ABOUT_ROUTES.matcher(name.toString()))
                        .filter(name ->
                                name.matches() && !KNOWN.matcher(name.group(1)).matches())
                        .forEach(name -> unknown.add(name.group(1)));
            }
        }
        return unknown;
    }
}
