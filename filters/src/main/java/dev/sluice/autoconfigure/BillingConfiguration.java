package dev.sluice.autoconfigure;

import dev.sluice.internal.admin.Routes;
import dev.sluice.internal.billing.Billing;
import dev.sluice.internal.billing.BillingJobs;
import dev.sluice.internal.billing.DirectoryWriter;
import dev.sluice.internal.billing.QuotaWatch;
import dev.sluice.internal.billing.TenantDirectory;
import dev.sluice.internal.events.Events;
import dev.sluice.internal.events.Outbox;
import dev.sluice.internal.events.Webhook;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.time.BackgroundScheduler;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import reactor.core.scheduler.Scheduler;

/** Puts together the tenants' directory, the bills and the events. */
@Configuration(proxyBeanMethods = false)
final class BillingConfiguration implements DisposableBean {
    /** It is no bean, since a host app may inject a scheduler by its type. */
    private final Scheduler worker = BackgroundScheduler.worker("billing");

    @Bean
    DirectoryWriter sluiceDirectoryWriter(
            Infrastructure base, ConfiguredStore store, ObjectProvider<PolicySource> policies) {
        TenantDirectory directory = new TenantDirectory(store.maps(), base.clock()::now, worker);
        return new DirectoryWriter(
                        directory,
                        store.limiter().losses(),
                        policies.getIfAvailable(() -> () -> Policy.EMPTY),
                        base.clock(),
                        base.log())
                .start(base.scheduler(), base.caches());
    }

    @Bean
    Billing sluiceBilling(
            Infrastructure base,
            ConfiguredStore store,
            DirectoryWriter directory,
            ObjectProvider<PolicySource> policies,
            RouteLocator routes) {
        return new Billing(
                directory,
                store.limiter(),
                store.documents(),
                policies.getIfAvailable(() -> () -> Policy.EMPTY),
                new Routes(routes)::inlineLimits,
                base.clock());
    }

    @Bean
    BillingJobs sluiceBillingJobs(Infrastructure base, Billing billing, Events events) {
        return new BillingJobs(billing, events, base.properties().events().usageEvery()).start(base.scheduler());
    }

    @Bean
    @Nullable
    Webhook sluiceWebhook(Infrastructure base) {
        SluiceProperties.Events events = base.properties().events();
        return events.url().isBlank()
                ? null
                : SetupException.ifInvalid(() -> new Webhook(events.url(), events.secret(), base.clock()::machineTime));
    }

    @Bean
    Events sluiceEvents(Infrastructure base, ConfiguredStore store, ObjectProvider<Webhook> webhooks) {
        Webhook webhook = webhooks.getIfAvailable();
        return new Events(
                base.meters(),
                webhook == null
                        ? null
                        : new Outbox(store.maps(), webhook, base.clock()::now, base.log(), base.meters(), worker)
                                .start(base.scheduler()));
    }

    @Bean
    QuotaWatch sluiceQuotaWatch(Infrastructure base, ConfiguredStore store, Events events) {
        return new QuotaWatch(store.limiter(), store.maps(), base.clock(), events, worker)
                .start(base.scheduler(), base.caches());
    }

    @Override
    public void destroy() {
        worker.dispose();
    }
}
