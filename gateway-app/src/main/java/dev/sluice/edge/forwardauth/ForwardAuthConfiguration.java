package dev.sluice.edge.forwardauth;

import dev.sluice.filter.EndpointRateLimitGatewayFilterFactory;
import dev.sluice.filter.IpRateLimitGatewayFilterFactory;
import dev.sluice.filter.KeyRateLimitGatewayFilterFactory;
import dev.sluice.filter.RateLimitGatewayFilterFactory;
import dev.sluice.internal.address.ClientAddresses;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.response.Dialect;
import dev.sluice.internal.upstream.CallerHeaders;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.route.builder.RouteLocatorBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.http.HttpHeaders;

/** The one route of a gateway that decides for another proxy: the three filters, and then an answer in place of an upstream. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnProperty(ForwardAuthConfiguration.PROPERTY)
public final class ForwardAuthConfiguration {

    public static final String PROPERTY = "sluice.decide-for";

    ForwardAuthConfiguration(GatewayProperties gateway) {
        if (!gateway.getRoutes().isEmpty() || !gateway.getDefaultFilters().isEmpty()) {
            throw new SetupException(PROPERTY
                    + ": the proxy has the routes, so remove Sluice's own, and put their limits in the policy");
        }
    }

    @Bean
    ForwardAuthCalls forwardAuthCalls(Environment environment, ClientAddresses addresses, CountedLog log) {
        return new ForwardAuthCalls(
                Binder.get(environment).bind(PROPERTY, Dialect.class).get(), addresses, log);
    }

    @Bean
    RouteLocator forwardAuthRoute(
            RouteLocatorBuilder builder,
            IpRateLimitGatewayFilterFactory ip,
            KeyRateLimitGatewayFilterFactory key,
            EndpointRateLimitGatewayFilterFactory endpoint,
            CallerHeaders identity) {
        GatewayFilter admit = (exchange, next) -> {
            HttpHeaders headers = exchange.getResponse().getHeaders();
            identity.addTo(headers, exchange);
            headers.setContentLength(0);
            return exchange.getResponse().setComplete();
        };
        return builder.routes()
                .route(
                        "forward-auth",
                        route -> route.alwaysTrue()
                                .filters(filters -> filters.filters(
                                                ip.fromPolicy(), key.fromPolicy(), endpoint.fromPolicy())
                                        .filter(admit, RateLimitGatewayFilterFactory.DEFAULT_ORDER + 1))
                                .uri("no://op"))
                .build();
    }
}
