package dev.sluice.autoconfigure;

import dev.sluice.internal.billing.QuotaEvents;
import dev.sluice.internal.billing.QuotaWatch;
import dev.sluice.internal.billing.TenantDirectory;
import dev.sluice.internal.billing.Webhooks;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Puts together the tenants' directory and the events of quotas. */
@Configuration(proxyBeanMethods = false)
final class BillingConfiguration {

    @Bean
    TenantDirectory sluiceTenantDirectory(
            Infrastructure base, ConfiguredStore store, ObjectProvider<PolicySource> policies) {
        return new TenantDirectory(
                        store.maps(), policies.getIfAvailable(() -> () -> Policy.EMPTY), base.clock()::now, base.log())
                .start(base.scheduler());
    }

    @Bean
    @Nullable
    Webhooks sluiceWebhooks(Infrastructure base) {
        SluiceProperties.Events events = base.properties().events();
        return events.url().isBlank()
                ? null
                : SetupException.ifInvalid(() -> new Webhooks(
                        events.url(), events.secret(), base.clock()::machineTime, base.log(), base.meters()));
    }

    @Bean
    QuotaWatch sluiceQuotaWatch(Infrastructure base, ConfiguredStore store, ObjectProvider<Webhooks> webhooks) {
        return new QuotaWatch(
                        store.limiter(),
                        store.maps(),
                        base.clock(),
                        new QuotaEvents(base.meters(), webhooks.getIfAvailable()))
                .start(base.scheduler());
    }
}
