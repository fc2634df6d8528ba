package dev.sluice.autoconfigure;

import dev.sluice.filter.EndpointRateLimitGatewayFilterFactory;
import dev.sluice.filter.IdempotencyGatewayFilterFactory;
import dev.sluice.filter.IpRateLimitGatewayFilterFactory;
import dev.sluice.filter.KeyRateLimitGatewayFilterFactory;
import dev.sluice.filter.LoadSheddingGatewayFilterFactory;
import dev.sluice.filter.RateLimitStatusGatewayFilterFactory;
import dev.sluice.filter.UpstreamKeyGatewayFilterFactory;
import dev.sluice.internal.body.BodyReader;
import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.body.JoinedBodies;
import dev.sluice.internal.body.ModelRequestReader;
import dev.sluice.internal.buffer.CacheBudget;
import dev.sluice.internal.caller.Callers;
import dev.sluice.internal.gateway.AccessLog;
import dev.sluice.internal.gateway.LifecycleFilter;
import dev.sluice.internal.gateway.LoadSheddingHandler;
import dev.sluice.internal.gateway.SentFilter;
import dev.sluice.internal.idempotency.IdempotencyFilters;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.lifecycle.RequestListener;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.replicas.InterventionSync;
import dev.sluice.internal.response.QuotaHeaders;
import dev.sluice.internal.shedding.Upstreams;
import dev.sluice.internal.store.AtomicKeyValueStore;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.internal.upstream.InterimResponses;
import dev.sluice.internal.upstream.UpstreamKey;
import dev.sluice.internal.waiting.WaitQueues;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.util.List;
import org.springframework.beans.factory.BeanFactory;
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
import org.springframework.util.ClassUtils;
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
    UpstreamKeyGatewayFilterFactory.class,
    UpstreamKey.Headers.class,
    InterimResponses.class,
    JoinedBodies.class,
    SentFilter.class,
    RouteCheck.class
})
public final class SluiceAutoConfiguration {

    @Bean
    Engine sluiceEngine(
            ObjectProvider<PolicySource> policies,
            InterventionSync interventionSync,
            ConfiguredStore store,
            List<RequestListener> listeners,
            TimeSource clock) {
        return new Engine(policies.getIfAvailable(), interventionSync::current, store.limiter(), listeners, clock);
    }

    @Bean
    WaitQueues sluiceWaitQueues(Infrastructure base, Engine engine) {
        Gauge.builder("sluice.waiting", engine.queues, WaitQueues::waiting).register(base.meters());
        return engine.queues;
    }

    @Bean
    LifecycleFilter sluiceLifecycleFilter(
            Infrastructure base,
            Engine engine,
            Callers callers,
            ExchangeBuffers buffers,
            ObjectProvider<AccessLog> log) {
        return new LifecycleFilter(
                engine,
                buffers.addresses(),
                callers,
                new BodyReader(
                        base.properties().body().maxSize(),
                        base.properties().body().timeout(),
                        buffers,
                        base.properties().visibility().isHeadOnly()),
                new ModelRequestReader(buffers),
                new QuotaHeaders(base.properties().headers()),
                base.clock(),
                log.getIfAvailable());
    }

    @Bean
    Upstreams sluiceUpstreams(Infrastructure base) {
        return new Upstreams(base.clock(), base.meters());
    }

    @Bean
    LoadSheddingHandler sluiceLoadSheddingHandler(Infrastructure base, Upstreams upstreams) {

        return new LoadSheddingHandler(upstreams, base.meters(), base.log());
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
    Infrastructure sluiceInfrastructure(
            SluiceProperties properties,
            TimeSource clock,
            BackgroundScheduler scheduler,
            CountedLog log,
            ObjectProvider<MeterRegistry> meters,
            BeanFactory beans) {
        MeterRegistry registry = meters.getIfUnique(CompositeMeterRegistry::new);
        createTheTracer(beans);
        return new Infrastructure(properties, clock, scheduler, new CacheBudget().start(scheduler), log, registry);
    }

    /**
     * A Prometheus counter asks Spring for the tracer at its first increment. On the store's thread, that would wait for the lock that
     * start-up holds while it waits for the store.
     */
    private static void createTheTracer(BeanFactory beans) {
        String tracer = "io.micrometer.tracing.Tracer";
        if (ClassUtils.isPresent(tracer, null)) {
            beans.getBeanProvider(ClassUtils.resolveClassName(tracer, null)).getIfUnique();
        }
    }

    @Bean
    CountedLog sluiceCountedLog() {
        return new CountedLog(Schedulers.parallel());
    }

    @Bean
    IdempotencyFilters sluiceIdempotency(Infrastructure base, ConfiguredStore store, ExchangeBuffers buffers) {

        return new IdempotencyFilters(
                store.documents() instanceof AtomicKeyValueStore claims ? claims : null,
                store.limiter(),
                buffers,
                base.properties().idempotency(),
                base.properties().body().timeout(),
                base.clock());
    }
}
