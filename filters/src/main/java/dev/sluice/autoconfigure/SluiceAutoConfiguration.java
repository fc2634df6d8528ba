package dev.sluice.autoconfigure;

import dev.sluice.filter.EndpointRateLimitGatewayFilterFactory;
import dev.sluice.filter.IdempotencyGatewayFilterFactory;
import dev.sluice.filter.IpRateLimitGatewayFilterFactory;
import dev.sluice.filter.KeyRateLimitGatewayFilterFactory;
import dev.sluice.filter.RateLimitStatusGatewayFilterFactory;
import dev.sluice.internal.admin.InterventionSync;
import dev.sluice.internal.gateway.Billing;
import dev.sluice.internal.gateway.CompletionFilter;
import dev.sluice.internal.gateway.RateLimitHandler;
import dev.sluice.internal.gateway.RateLimitStatusHandler;
import dev.sluice.internal.idempotency.IdempotencyFilters;
import dev.sluice.internal.identity.Callers;
import dev.sluice.internal.identity.ClientAddresses;
import dev.sluice.internal.identity.ExchangeBuffers;
import dev.sluice.internal.observability.DecisionListener;
import dev.sluice.internal.overload.CountedLog;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.proxy.InterimResponses;
import dev.sluice.internal.response.QuotaHeaders;
import dev.sluice.internal.store.AtomicKeyValueStore;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.availability.ApplicationAvailabilityAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.cloud.gateway.config.GatewayAutoConfiguration;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import reactor.core.scheduler.Schedulers;

/** Adds the three filters to a Spring Cloud Gateway app. */
@AutoConfiguration(after = GatewayAutoConfiguration.class, before = ApplicationAvailabilityAutoConfiguration.class)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
@ConditionalOnBooleanProperty(name = GatewayProperties.PREFIX + ".enabled", matchIfMissing = true)
@EnableConfigurationProperties(SluiceProperties.class)
@Import({
    PolicyConfiguration.class,
    CallerConfiguration.class,
    StoreConfiguration.class,
    ReportConfiguration.class,
    AdminConfiguration.class,
    IpRateLimitGatewayFilterFactory.class,
    KeyRateLimitGatewayFilterFactory.class,
    EndpointRateLimitGatewayFilterFactory.class,
    RateLimitStatusGatewayFilterFactory.class,
    IdempotencyGatewayFilterFactory.class,
    CompletionFilter.class,
    InterimResponses.class,
    RouteCheck.class
})
public final class SluiceAutoConfiguration {

    @Bean
    RateLimitHandler sluiceRateLimitHandler(
            SluiceProperties properties,
            ObjectProvider<PolicySource> policies,
            InterventionSync interventionSync,
            ClientAddresses addresses,
            Billing billing,
            Counting counting,
            List<DecisionListener> listeners) {
        return new RateLimitHandler(
                policies.getIfAvailable(),
                interventionSync::current,
                addresses,
                billing,
                counting.decider(),
                new QuotaHeaders(properties.headers()),
                listeners);
    }

    @Bean
    CountedLog sluiceCountedLog() {
        return new CountedLog(Schedulers.parallel());
    }

    @Bean
    RateLimitStatusHandler sluiceOwnLimits(Callers callers, Counting counting) {
        return new RateLimitStatusHandler(callers, counting::inspect);
    }

    @Bean
    IdempotencyFilters sluiceIdempotency(SluiceProperties properties, Counting counting, ExchangeBuffers buffers) {
        return new IdempotencyFilters(
                counting.documents() instanceof AtomicKeyValueStore claims ? claims : null,
                counting.decider(),
                buffers,
                properties.idempotency(),
                properties.body().timeout());
    }
}
