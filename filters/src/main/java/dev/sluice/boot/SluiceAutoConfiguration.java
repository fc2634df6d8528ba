package dev.sluice.boot;

import dev.sluice.filter.EndpointRateLimitGatewayFilterFactory;
import dev.sluice.filter.Enforcer;
import dev.sluice.filter.IpRateLimitGatewayFilterFactory;
import dev.sluice.filter.KeyRateLimitGatewayFilterFactory;
import dev.sluice.filter.PolicySource;
import dev.sluice.identify.CallerResolver;
import dev.sluice.identify.Callers;
import dev.sluice.identify.ClientAddresses;
import dev.sluice.identify.ForwardedHeaders;
import dev.sluice.respond.QuotaHeaders;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.cloud.gateway.config.GatewayAutoConfiguration;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.headers.XForwardedHeadersFilter;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;

/** Adds the three filters to a Spring Cloud Gateway app. */
@AutoConfiguration(after = GatewayAutoConfiguration.class)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
@ConditionalOnBooleanProperty(name = GatewayProperties.PREFIX + ".enabled", matchIfMissing = true)
@EnableConfigurationProperties(SluiceProperties.class)
@Import({
    PolicyConfiguration.class,
    StoreConfiguration.class,
    IpRateLimitGatewayFilterFactory.class,
    KeyRateLimitGatewayFilterFactory.class,
    EndpointRateLimitGatewayFilterFactory.class,
    RouteCheck.class
})
public final class SluiceAutoConfiguration {

    @Bean
    ClientAddresses sluiceClientAddresses(SluiceProperties properties) {
        return new ClientAddresses(properties.trustedRanges(), properties.ipv6Prefix());
    }

    /** Steps aside in an app that has set Gateway's own {@code trusted-proxies}, or turned these headers off. */
    @Bean
    @ConditionalOnMissingBean(XForwardedHeadersFilter.class)
    @ConditionalOnBooleanProperty(name = GatewayProperties.PREFIX + ".x-forwarded.enabled", matchIfMissing = true)
    ForwardedHeaders sluiceForwardedHeaders(ClientAddresses addresses) {
        return new ForwardedHeaders(addresses);
    }

    @Bean
    Enforcer sluiceEnforcer(
            SluiceProperties properties,
            ObjectProvider<PolicySource> policies,
            ObjectProvider<CallerResolver> resolver,
            ClientAddresses addresses,
            Counting counting) {
        return new Enforcer(
                policies.getIfAvailable(),
                addresses,
                new Callers(resolver.getIfAvailable(), properties.callerTimeout()),
                counting.decider(),
                new QuotaHeaders(properties.headers()));
    }
}
