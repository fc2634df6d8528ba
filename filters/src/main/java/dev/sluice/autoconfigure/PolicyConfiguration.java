package dev.sluice.autoconfigure;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.reload.ConfigMapWatch;
import dev.sluice.internal.reload.LivePolicy;
import io.fabric8.kubernetes.client.Config;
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
    LivePolicy sluicePolicies(Infrastructure base, ConfiguredStore store) {
        String directory = requireNonNullElse(base.properties().policies().directory(), "");
        if (directory.isBlank()) {
            throw new SetupException("sluice.policies.directory: expected a directory, found nothing");
        }
        return live(base, store).watching(Path.of(directory));
    }

    private static LivePolicy live(Infrastructure base, ConfiguredStore store) {
        return new LivePolicy(
                base.properties().visibility(), store.documents(), base.clock(), base.scheduler(), base.meters());
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnBooleanProperty(FROM_KUBERNETES)
    @ConditionalOnClass(name = "io.fabric8.kubernetes.client.impl.KubernetesClientImpl")
    static final class FromKubernetes {
        @Bean
        @ConditionalOnMissingBean(PolicySource.class)
        LivePolicy sluiceConfigMapPolicies(Infrastructure base, ConfiguredStore store, ObjectProvider<Config> config) {
            return live(base, store)
                    .watching(new ConfigMapWatch(
                            config.getIfUnique(() -> Config.autoConfigure(null)),
                            base.properties().policies().kubernetes().namespace(),
                            base.properties().policies().kubernetes().longestSilence()));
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
