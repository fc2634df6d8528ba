package dev.sluice.boot;

import dev.sluice.filter.Billing;
import dev.sluice.filter.CompletionFilter;
import dev.sluice.filter.EndpointRateLimitGatewayFilterFactory;
import dev.sluice.filter.IpRateLimitGatewayFilterFactory;
import dev.sluice.filter.KeyRateLimitGatewayFilterFactory;
import dev.sluice.filter.PolicySource;
import dev.sluice.filter.RateLimitHandler;
import dev.sluice.filter.RateLimitStatusGatewayFilterFactory;
import dev.sluice.filter.RateLimitStatusHandler;
import dev.sluice.identify.Callers;
import dev.sluice.identify.ClientAddresses;
import dev.sluice.identify.ExchangeBuffers;
import dev.sluice.intervene.InterventionSync;
import dev.sluice.once.IdempotencyGatewayFilterFactory;
import dev.sluice.overload.CountedLog;
import dev.sluice.proxy.InterimResponses;
import dev.sluice.report.DecisionListener;
import dev.sluice.respond.QuotaHeaders;
import dev.sluice.store.AtomicKeyValueStore;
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
    IdempotencyGatewayFilterFactory sluiceIdempotency(
            SluiceProperties properties, Counting counting, ExchangeBuffers buffers) {
        return new IdempotencyGatewayFilterFactory(
                counting.documents() instanceof AtomicKeyValueStore claims ? claims : null,
                counting.decider(),
                buffers,
                properties.idempotency(),
                properties.body().timeout());
    }
}
