package dev.sluice.autoconfigure;

import dev.sluice.filter.EndpointRateLimitGatewayFilterFactory;
import dev.sluice.filter.IdempotencyGatewayFilterFactory;
import dev.sluice.filter.IpRateLimitGatewayFilterFactory;
import dev.sluice.filter.KeyRateLimitGatewayFilterFactory;
import dev.sluice.filter.LoadSheddingGatewayFilterFactory;
import dev.sluice.filter.RateLimitStatusGatewayFilterFactory;
import dev.sluice.internal.admin.InterventionSync;
import dev.sluice.internal.gateway.CompletionFilter;
import dev.sluice.internal.gateway.LoadSheddingHandler;
import dev.sluice.internal.gateway.Metering;
import dev.sluice.internal.gateway.Planner;
import dev.sluice.internal.gateway.RateLimitHandler;
import dev.sluice.internal.gateway.RateLimitStatusHandler;
import dev.sluice.internal.gateway.Reporter;
import dev.sluice.internal.idempotency.IdempotencyFilters;
import dev.sluice.internal.identity.ClientAddresses;
import dev.sluice.internal.identity.ExchangeBuffers;
import dev.sluice.internal.identity.JoinedBodies;
import dev.sluice.internal.identity.RequestIds;
import dev.sluice.internal.observability.TokenMeters;
import dev.sluice.internal.overload.CountedLog;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.proxy.InterimResponses;
import dev.sluice.internal.response.QuotaHeaders;
import dev.sluice.internal.shedding.Upstreams;
import dev.sluice.internal.store.AtomicKeyValueStore;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.availability.ApplicationAvailabilityAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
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
    ServiceConnectionConfiguration.class,
    SecurityConfiguration.class,
    ReportConfiguration.class,
    BillingConfiguration.class,
    AdminConfiguration.class,
    IpRateLimitGatewayFilterFactory.class,
    KeyRateLimitGatewayFilterFactory.class,
    EndpointRateLimitGatewayFilterFactory.class,
    RateLimitStatusGatewayFilterFactory.class,
    IdempotencyGatewayFilterFactory.class,
    LoadSheddingGatewayFilterFactory.class,
    Reporter.class,
    CompletionFilter.class,
    RequestIds.class,
    InterimResponses.class,
    JoinedBodies.class,
    RouteCheck.class
})
public final class SluiceAutoConfiguration {

    @Bean
    RateLimitHandler sluiceRateLimitHandler(
            SluiceProperties properties,
            ObjectProvider<PolicySource> policies,
            InterventionSync interventionSync,
            ClientAddresses addresses,
            Planner planner,
            ConfiguredStore store,
            TokenMeters tokenMeters,
            Reporter reporter,
            TimeSource clock) {
        return new RateLimitHandler(
                policies.getIfAvailable(),
                interventionSync::current,
                addresses,
                planner,
                store.limiter(),
                new Metering(store.limiter(), tokenMeters),
                new QuotaHeaders(properties.headers()),
                reporter,
                clock);
    }

    @Bean
    Upstreams sluiceUpstreams(TimeSource clock, ObjectProvider<MeterRegistry> meters) {
        return new Upstreams(clock, meters.getIfUnique(CompositeMeterRegistry::new));
    }

    @Bean
    LoadSheddingHandler sluiceLoadSheddingHandler(
            Upstreams upstreams,
            RateLimitHandler limits,
            Reporter reporter,
            TimeSource clock,
            ObjectProvider<MeterRegistry> meters,
            CountedLog log) {
        return new LoadSheddingHandler(
                upstreams, limits, reporter, clock, meters.getIfUnique(CompositeMeterRegistry::new), log);
    }

    @Bean
    @ConditionalOnMissingBean
    TimeSource sluiceTimeSource() {
        return TimeSource.system();
    }

    @Bean
    BackgroundScheduler sluiceScheduler() {
        return new BackgroundScheduler();
    }

    @Bean
    CountedLog sluiceCountedLog() {
        return new CountedLog(Schedulers.parallel());
    }

    @Bean
    RateLimitStatusHandler sluiceRateLimitStatus(ConfiguredStore store, TimeSource clock) {
        return new RateLimitStatusHandler(store.limiter(), clock);
    }

    @Bean
    IdempotencyFilters sluiceIdempotency(
            SluiceProperties properties,
            ConfiguredStore store,
            RateLimitHandler handler,
            ExchangeBuffers buffers,
            TimeSource clock) {
        return new IdempotencyFilters(
                store.documents() instanceof AtomicKeyValueStore claims ? claims : null,
                store.limiter(),
                handler,
                buffers,
                properties.idempotency(),
                properties.body().timeout(),
                clock);
    }
}
