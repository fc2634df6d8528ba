package dev.sluice.edge;

import dev.sluice.edge.downstream.Drain;
import dev.sluice.edge.downstream.ServerSetup;
import dev.sluice.edge.forwardauth.ForwardAuthCalls;
import dev.sluice.edge.forwardauth.ForwardAuthConfiguration;
import dev.sluice.edge.route.GuardedPredicates;
import dev.sluice.edge.route.RouteFilters;
import dev.sluice.edge.route.RouteMatcher;
import dev.sluice.edge.route.Router;
import dev.sluice.edge.route.StrictRoutes;
import dev.sluice.edge.route.TrafficHandler;
import dev.sluice.edge.route.WarmUp;
import dev.sluice.edge.settings.EdgeSettings;
import dev.sluice.edge.upstream.HttpClients;
import dev.sluice.edge.upstream.Proxy;
import dev.sluice.edge.upstream.ProxyHeaders;
import dev.sluice.edge.upstream.UpstreamFailures;
import dev.sluice.edge.upstream.WebSockets;
import io.micrometer.observation.ObservationRegistry;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.boot.context.properties.source.UnboundElementsSourceFilter;
import org.springframework.boot.webflux.autoconfigure.WebHttpHandlerBuilderCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.env.Environment;
import org.springframework.web.reactive.DispatcherHandler;

/** The edge's beans. */
@Configuration(proxyBeanMethods = false)
@Import({
    ServerSetup.class,
    Drain.class,
    StrictRoutes.class,
    RouteMatcher.class,
    GuardedPredicates.class,
    RouteFilters.class,
    WarmUp.class,
    Proxy.class,
    HttpClients.class,
    ProxyHeaders.class,
    WebSockets.class,
    UpstreamFailures.class,
    SpanSanitizer.class,
    UpstreamSpans.class,
    ForwardAuthConfiguration.class
})
public final class EdgeConfiguration {

    @Bean
    EdgeSettings edgeSettings(Environment environment) {
        return Binder.get(environment)
                .bindOrCreate(
                        EdgeSettings.PREFIX,
                        Bindable.of(EdgeSettings.class),
                        new NoUnboundElementsBindHandler(BindHandler.DEFAULT, new UnboundElementsSourceFilter()));
    }

    /** Installs the router on the traffic port. As beans of their own, these would serve the management port too. */
    @Bean
    WebHttpHandlerBuilderCustomizer trafficPort(
            RouteMatcher matcher,
            RouteFilters filters,
            DispatcherHandler dispatcher,
            ObjectProvider<ForwardAuthCalls> calls,
            ObjectProvider<ObservationRegistry> observations,
            Environment environment) {
        boolean observed =
                environment.getProperty("management.observations.enable.http.server.requests", Boolean.class, true);
        return builder -> {
            calls.ifAvailable(forwardAuth -> builder.filters(all -> all.add(0, forwardAuth::filter)));
            TrafficHandler.install(
                    builder,
                    new Router(matcher, filters, dispatcher),
                    dispatcher,
                    observed ? observations.getIfUnique() : null);
        };
    }
}
