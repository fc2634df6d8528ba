package dev.sluice.autoconfigure;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.reload.ConfigMapWatch;
import dev.sluice.internal.reload.LivePolicy;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import io.fabric8.kubernetes.client.Config;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.availability.ApplicationAvailabilityBean;
import org.springframework.boot.availability.AvailabilityState;
import org.springframework.boot.availability.ReadinessState;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Chooses where the policy comes from. */
@Configuration(proxyBeanMethods = false)
final class PolicyConfiguration {
    private static final String FROM_KUBERNETES = "sluice.policies.kubernetes.enabled";

    @Bean
    @ConditionalOnMissingBean(PolicySource.class)
    @ConditionalOnProperty("sluice.policies.directory")
    LivePolicy sluicePolicies(
            SluiceProperties properties,
            ConfiguredStore store,
            TimeSource clock,
            BackgroundScheduler scheduler,
            ObjectProvider<MeterRegistry> meters) {
        String directory = requireNonNullElse(properties.policies().directory(), "");
        if (directory.isBlank()) {
            throw new SetupException("sluice.policies.directory: expected a directory, found nothing");
        }
        return live(properties, store, clock, scheduler, meters).watching(Path.of(directory));
    }

    private static LivePolicy live(
            SluiceProperties properties,
            ConfiguredStore store,
            TimeSource clock,
            BackgroundScheduler scheduler,
            ObjectProvider<MeterRegistry> meters) {
        return new LivePolicy(
                properties.visibility(),
                store.documents(),
                clock,
                scheduler,
                meters.getIfUnique(CompositeMeterRegistry::new));
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnBooleanProperty(FROM_KUBERNETES)
    @ConditionalOnClass(name = "io.fabric8.kubernetes.client.impl.KubernetesClientImpl")
    static final class FromKubernetes {
        @Bean
        @ConditionalOnMissingBean(PolicySource.class)
        LivePolicy sluiceConfigMapPolicies(
                SluiceProperties properties,
                ConfiguredStore store,
                TimeSource clock,
                BackgroundScheduler scheduler,
                ObjectProvider<MeterRegistry> meters,
                ObjectProvider<Config> config) {
            return live(properties, store, clock, scheduler, meters)
                    .watching(new ConfigMapWatch(
                            config.getIfUnique(() -> Config.autoConfigure(null)),
                            properties.policies().kubernetes().namespace(),
                            properties.policies().kubernetes().longestSilence()));
        }

        /**
         * Keeps the app from being ready without a policy. Boot declares an app ready once it has started, which here
         * can be before it has a policy.
         */
        @Bean
        ApplicationAvailabilityBean applicationAvailability(ObjectProvider<PolicySource> policies) {
            return new ApplicationAvailabilityBean() {
                @Override
                public <S extends AvailabilityState> S getState(Class<S> type, S otherwise) {
                    return requireNonNullElse(getState(type), otherwise);
                }

                @Override
                public <S extends AvailabilityState> @Nullable S getState(Class<S> type) {
                    return type == ReadinessState.class && policies.getObject().current() == null
                            ? type.cast(ReadinessState.REFUSING_TRAFFIC)
                            : super.getState(type);
                }
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnBooleanProperty(FROM_KUBERNETES)
    @ConditionalOnMissingClass("io.fabric8.kubernetes.client.impl.KubernetesClientImpl")
    static final class WithoutAClient {
        @Bean
        @SuppressWarnings("DoNotCallSuggester") // It is Spring that calls it.
        PolicySource sluiceConfigMapPolicies() {
            throw new SetupException(FROM_KUBERNETES + ": add the dependency io.fabric8:kubernetes-client");
        }
    }
}
