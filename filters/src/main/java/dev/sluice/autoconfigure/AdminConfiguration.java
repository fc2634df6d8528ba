package dev.sluice.autoconfigure;

import dev.sluice.client.Quotas;
import dev.sluice.internal.action.Permits;
import dev.sluice.internal.admin.ActionCallers;
import dev.sluice.internal.admin.ActionCommands;
import dev.sluice.internal.admin.AdminEndpoint;
import dev.sluice.internal.admin.BillCommands;
import dev.sluice.internal.admin.CallerArguments;
import dev.sluice.internal.admin.Commands;
import dev.sluice.internal.admin.ExternalCallers;
import dev.sluice.internal.admin.LocalQuotas;
import dev.sluice.internal.admin.Routes;
import dev.sluice.internal.admin.StoreWarnings;
import dev.sluice.internal.billing.Billing;
import dev.sluice.internal.billing.DirectoryWriter;
import dev.sluice.internal.billing.QuotaWatch;
import dev.sluice.internal.events.Events;
import dev.sluice.internal.gateway.LifecycleFilter;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.keys.KeyCache;
import dev.sluice.internal.keys.KeyInvalidations;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.reload.LivePolicy;
import dev.sluice.internal.replicas.InterventionSync;
import dev.sluice.internal.replicas.ReplicaRegistry;
import dev.sluice.internal.shedding.Upstreams;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.internal.traffic.Traffic;
import dev.sluice.internal.waiting.WaitQueues;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.web.server.ManagementPortType;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.util.ClassUtils;

/**
 * Puts together the admin API. Every replica obeys blocks and overrides. One with a token also takes commands, and
 * reports to the others.
 */
@Configuration(proxyBeanMethods = false)
final class AdminConfiguration {
    private static final String ACTUATOR =
            "org.springframework.boot.actuate.autoconfigure.web.server.ManagementPortType";

    @Bean
    InterventionSync sluiceInterventionSync(Infrastructure base, ConfiguredStore store) {
        if (!base.properties().admin().all().isEmpty() && !ClassUtils.isPresent(ACTUATOR, null)) {
            throw new SetupException(
                    "sluice.admin.token: add the dependency org.springframework.boot:spring-boot-starter-actuator");
        }
        return new InterventionSync(store.documents(), base.clock()::now).start(base.scheduler());
    }

    @Bean
    StoreWarnings sluiceStoreWarnings(
            ConfiguredStore store,
            ObjectProvider<PolicySource> policies,
            RouteLocator routes,
            BackgroundScheduler scheduler) {
        return new StoreWarnings(
                        store.risks(),
                        store::status,
                        policies.getIfAvailable(() -> () -> Policy.EMPTY),
                        new Routes(routes))
                .start(scheduler);
    }

    @Bean
    @Nullable
    KeyInvalidations sluiceKeyInvalidations(Infrastructure base, ConfiguredStore store, ObjectProvider<KeyCache> keys) {
        KeyCache cache = keys.getIfAvailable();
        return cache == null
                ? null
                : new KeyInvalidations(store.maps(), cache, base.clock()::now).start(base.scheduler());
    }

    @Bean
    ExternalCallers sluiceExternalCallers(
            DirectoryWriter directory, InterventionSync sync, ObjectProvider<KeyCache> keys) {
        return new ExternalCallers(directory, keys.getIfAvailable(), true, sync::isStoreSilent);
    }

    @Bean
    CallerArguments.Source sluiceCallerArguments(
            Infrastructure base, Environment environment, Engine engine, ExternalCallers elsewhere) {
        String issuer = CallerConfiguration.jwtSettings(environment).issuerUri();
        return () -> new CallerArguments(
                engine.policy(),
                elsewhere,
                base.properties().ipv6Prefix(),
                issuer,
                base.clock().now());
    }

    @Bean
    ActionCommands sluiceActionCommands(
            LifecycleFilter services,
            ConfiguredStore store,
            CallerArguments.Source callerArguments,
            ExternalCallers elsewhere) {
        return new ActionCommands(
                services.engine(),
                new Permits(services.engine(), store.maps()),
                callerArguments,
                new ActionCallers(services.callers(), elsewhere),
                services.headers(),
                services.log());
    }

    @Bean
    @ConditionalOnMissingBean
    Quotas sluiceQuotas(ActionCommands commands) {
        return new LocalQuotas(commands);
    }

    static final class HasToken implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            Binder settings = Binder.get(context.getEnvironment());
            return !settings.bind(AdminProperties.PREFIX + ".token", String.class)
                            .orElse("")
                            .isBlank()
                    || settings.bind(AdminProperties.PREFIX + ".tokens", Map.class)
                            .isBound();
        }
    }

    @Configuration(proxyBeanMethods = false)
    @Conditional(HasToken.class)
    @ConditionalOnClass(name = ACTUATOR)
    static final class WithToken {
        WithToken(Environment environment) {
            if (ManagementPortType.get(environment) == ManagementPortType.SAME) {
                throw new SetupException(
                        "sluice.admin.token: set management.server.port, or clients could reach the admin API");
            }
        }

        @Bean
        Traffic sluiceTraffic(TimeSource clock) {
            return new Traffic(clock::now);
        }

        @Bean
        ReplicaRegistry sluiceReplicaRegistry(
                Infrastructure base,
                ConfiguredStore store,
                ObjectProvider<LivePolicy> policies,
                Upstreams upstreams,
                Traffic traffic,
                WaitQueues queues,
                InterventionSync sync,
                ObjectProvider<KeyCache> keys,
                Environment environment) {
            LivePolicy policy = policies.getIfAvailable();
            KeyCache cache = keys.getIfAvailable();
            String name = environment.getProperty("HOSTNAME", "gateway") + "/"
                    + UUID.randomUUID().toString().substring(0, 4);
            return new ReplicaRegistry(
                            store.maps(),
                            name,
                            () -> withKeys(store.status(), cache),
                            () -> policy == null ? null : policy.status(),
                            upstreams,
                            traffic,
                            queues::waiting,
                            sync::isStoreSilent,
                            base.clock()::now)
                    .start(base.scheduler());
        }

        private static Map<String, String> withKeys(Map<String, String> status, @Nullable KeyCache cache) {
            if (cache != null) {
                status.put("keys", cache.state());
            }
            return status;
        }

        @Bean
        AdminEndpoint sluiceAdminEndpoint(
                Infrastructure base,
                CallerArguments.Source callerArguments,
                ExternalCallers elsewhere,
                ConfiguredStore store,
                RouteLocator routes,
                InterventionSync interventionSync,
                ReplicaRegistry registry,
                Billing billing,
                QuotaWatch quotaWatch,
                Events events,
                ObjectProvider<KeyInvalidations> invalidations,
                StoreWarnings storeWarnings) {
            return new AdminEndpoint(new Commands(
                    callerArguments,
                    store.limiter(),
                    new Routes(routes),
                    interventionSync,
                    registry,
                    new BillCommands(billing, store.limiter().losses(), events),
                    quotaWatch,
                    elsewhere,
                    invalidations.getIfAvailable(),
                    storeWarnings,
                    base.properties().onStoreFailure(),
                    base.clock()::now));
        }
    }
}
