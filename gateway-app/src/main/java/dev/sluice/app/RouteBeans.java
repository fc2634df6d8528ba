package dev.sluice.app;

import ch.qos.logback.classic.Level;
import dev.sluice.autoconfigure.SluiceAutoConfiguration;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.policy.load.InvalidPolicyException;
import io.github.resilience4j.springboot.circuitbreaker.autoconfigure.CircuitBreakerAutoConfiguration;
import io.github.resilience4j.springboot.timelimiter.autoconfigure.TimeLimiterAutoConfiguration;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.springframework.boot.LazyInitializationBeanFactoryPostProcessor;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.ssl.SslAutoConfiguration;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.validation.BindValidationException;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.http.codec.autoconfigure.CodecsAutoConfiguration;
import org.springframework.boot.validation.autoconfigure.ValidationAutoConfiguration;
import org.springframework.boot.web.context.reactive.AnnotationConfigReactiveWebApplicationContext;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.boot.webflux.autoconfigure.WebFluxAutoConfiguration;
import org.springframework.cloud.circuitbreaker.resilience4j.ReactiveResilience4JAutoConfiguration;
import org.springframework.cloud.gateway.config.GatewayAutoConfiguration;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.config.GatewayResilience4JCircuitBreakerAutoConfiguration;
import org.springframework.cloud.gateway.filter.FilterDefinition;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.GatewayFilterFactory;
import org.springframework.cloud.gateway.handler.predicate.PredicateDefinition;
import org.springframework.cloud.gateway.handler.predicate.RoutePredicateFactory;
import org.springframework.cloud.gateway.support.Configurable;
import org.springframework.cloud.gateway.support.ConfigurationService;
import org.springframework.cloud.gateway.support.HasRouteId;
import org.springframework.cloud.gateway.support.ShortcutConfigurable;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.MutablePropertySources;
import org.springframework.core.env.PropertySource;
import org.springframework.validation.FieldError;

/** The gateway's own filters and predicates, without its server. A bean is made only when a route needs it. */
final class RouteBeans {

    /** What the filters and the predicates come from. The gateway's other parts would export metrics, and take seconds to start. */
    @ImportAutoConfiguration({
        SluiceAutoConfiguration.class,
        GatewayAutoConfiguration.class,
        GatewayResilience4JCircuitBreakerAutoConfiguration.class,
        ReactiveResilience4JAutoConfiguration.class,
        CircuitBreakerAutoConfiguration.class,
        TimeLimiterAutoConfiguration.class,
        WebFluxAutoConfiguration.class,
        CodecsAutoConfiguration.class,
        SslAutoConfiguration.class,
        ValidationAutoConfiguration.class
    })
    @EnableConfigurationProperties(ServerProperties.class)
    static final class Beans {}

    private final AnnotationConfigReactiveWebApplicationContext context =
            new AnnotationConfigReactiveWebApplicationContext() {
                /** Starts nothing. Listeners would build Gateway's HTTP client. */
                @Override
                protected void finishRefresh() {}
            };

    /** Takes the policy whose plans an inline limit may name, if it is known. */
    RouteBeans(@Nullable Policy policy) {
        Stream.of("dev.sluice.autoconfigure", "org.springframework", "org.hibernate")
                .forEach(name -> ((ch.qos.logback.classic.Logger) LoggerFactory.getLogger(name)).setLevel(Level.ERROR));
        MutablePropertySources settings = context.getEnvironment().getPropertySources();
        settings.stream().map(PropertySource::getName).toList().forEach(settings::remove);
        settings.addFirst(new MapPropertySource(
                "check",
                Map.of(
                        "spring.cloud.circuitbreaker.bulkhead.resilience4j.enabled",
                        false,
                        GatewayProperties.PREFIX + ".filter.json-to-grpc.enabled",
                        false)));
        ConfigurationPropertySources.attach(context.getEnvironment());
        context.registerBean(PolicySource.class, () -> () -> policy);
        context.register(Beans.class);
        context.addBeanFactoryPostProcessor(new LazyInitializationBeanFactoryPostProcessor());
        context.refresh();
    }

    ConfigurableApplicationContext context() {
        return context;
    }

    <C> void predicate(RoutePredicateFactory<C> factory, PredicateDefinition definition) {
        build(factory, factory.name(), definition.getArgs(), factory::applyAsync);
    }

    <C> GatewayFilter filter(GatewayFilterFactory<C> factory, FilterDefinition definition, String routeId) {
        return build(factory, factory.name(), definition.getArgs(), (C arguments) -> {
            if (arguments instanceof HasRouteId ofRoute) {
                ofRoute.setRouteId(routeId);
            }
            return factory.apply(arguments);
        });
    }

    /** Binds arguments as Gateway does. Gateway's own factories fail in many ways, and none says which factory it was. */
    private <C, F extends Configurable<C> & ShortcutConfigurable, T> T build(
            F factory, String name, Map<String, String> arguments, Function<C, T> apply) {
        try {
            return apply.apply(context.getBean(ConfigurationService.class)
                    .with(factory)
                    .name(name)
                    .properties(arguments)
                    .bind());
        } catch (SetupException | InvalidPolicyException e) {
            throw e;
        } catch (
                @SuppressWarnings("UnusedException")
                RuntimeException e) {
            throw new SetupException(
                    name + " has an invalid argument: " + reasonOf(NestedExceptionUtils.getMostSpecificCause(e)));
        }
    }

    private static String reasonOf(Throwable cause) {
        return cause instanceof BindValidationException invalid
                ? invalid.getValidationErrors().getAllErrors().stream()
                        .map(error -> (error instanceof FieldError field ? field.getField() + " " : "")
                                + error.getDefaultMessage())
                        .collect(Collectors.joining("; "))
                : String.valueOf(cause.getMessage()).lines().findFirst().orElse("");
    }
}
