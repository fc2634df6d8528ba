package dev.sluice.edge.route;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.request.UncountableRequestException;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.cloud.gateway.handler.predicate.CookieRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.GatewayPredicate;
import org.springframework.cloud.gateway.handler.predicate.HeaderRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.PathRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.QueryRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.RoutePredicateFactory;
import org.springframework.web.server.ServerWebExchange;

/**
 * Makes a 400 of a value that is too long for a route's pattern. Spring gives up on it after a million steps, or the
 * expression fills the stack, and either would be logged at length. To go on to the next route would be a way around this
 * one's limits.
 */
public final class GuardedPredicates implements BeanPostProcessor {

    private static final Set<Class<?>> WITH_PATTERNS = Set.of(
            PathRoutePredicateFactory.class,
            HeaderRoutePredicateFactory.class,
            QueryRoutePredicateFactory.class,
            CookieRoutePredicateFactory.class);

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        return WITH_PATTERNS.contains(bean.getClass()) ? new Guarded<>((RoutePredicateFactory<?>) bean) : bean;
    }

    private record Guarded<C>(RoutePredicateFactory<C> factory) implements RoutePredicateFactory<C> {

        @Override
        public Predicate<ServerWebExchange> apply(C config) {
            Predicate<ServerWebExchange> predicate = factory.apply(config);
            return new GatewayPredicate() {
                @Override
                public boolean test(ServerWebExchange exchange) {
                    try {
                        return predicate.test(exchange);
                    } catch (@SuppressWarnings("UnusedException") IllegalStateException | StackOverflowError tooLong) {
                        throw new UncountableRequestException("The request has a value that is too long to be routed.");
                    }
                }

                @Override
                public Object getConfig() {
                    return requireNonNull(config);
                }

                @Override
                public String toString() {
                    return predicate.toString();
                }
            };
        }

        @Override
        public String name() {
            return factory.name();
        }

        @Override
        public C newConfig() {
            return factory.newConfig();
        }

        @Override
        public Class<C> getConfigClass() {
            return factory.getConfigClass();
        }

        @Override
        public ShortcutType shortcutType() {
            return factory.shortcutType();
        }

        @Override
        public List<String> shortcutFieldOrder() {
            return factory.shortcutFieldOrder();
        }
    }
}
