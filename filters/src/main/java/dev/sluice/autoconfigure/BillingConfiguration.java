package dev.sluice.autoconfigure;

import dev.sluice.internal.billing.QuotaEvents;
import dev.sluice.internal.billing.QuotaWatch;
import dev.sluice.internal.billing.TenantDirectory;
import dev.sluice.internal.billing.Webhooks;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Puts together the tenants' directory and the events of quotas. */
@Configuration(proxyBeanMethods = false)
final class BillingConfiguration {

    @Bean
    TenantDirectory sluiceTenantDirectory(
            ConfiguredStore store,
            ObjectProvider<PolicySource> policies,
            TimeSource clock,
            CountedLog log,
            BackgroundScheduler scheduler) {
        return new TenantDirectory(store.maps(), policies.getIfAvailable(() -> () -> Policy.EMPTY), clock::now, log)
                .start(scheduler);
    }

    @Bean
    @Nullable
    Webhooks sluiceWebhooks(
            SluiceProperties properties, TimeSource clock, CountedLog log, ObjectProvider<MeterRegistry> meters) {
        SluiceProperties.Events events = properties.events();
        return events.url().isBlank()
                ? null
                : SetupException.ifInvalid(() -> new Webhooks(
                        events.url(),
                        events.secret(),
                        clock::machineTime,
                        log,
                        meters.getIfUnique(CompositeMeterRegistry::new)));
    }

    @Bean
    QuotaWatch sluiceQuotaWatch(
            ConfiguredStore store,
            ObjectProvider<Webhooks> webhooks,
            TimeSource clock,
            BackgroundScheduler scheduler,
            ObjectProvider<MeterRegistry> meters) {
        return new QuotaWatch(
                        store.limiter(),
                        store.maps(),
                        clock,
                        new QuotaEvents(meters.getIfUnique(CompositeMeterRegistry::new), webhooks.getIfAvailable()))
                .start(scheduler);
    }
}
