package dev.sluice.autoconfigure;

import dev.sluice.internal.gateway.AccessLog;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.log.LineWriter;
import dev.sluice.internal.observability.DecisionMeters;
import dev.sluice.internal.observability.MissingCosts;
import dev.sluice.internal.observability.ShadowLog;
import dev.sluice.internal.observability.TokenMeters;
import dev.sluice.internal.observability.UsageLog;
import dev.sluice.internal.reload.LivePolicy;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.ReactiveHealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import reactor.core.publisher.Mono;

/** Puts together what the operator sees. */
@Configuration(proxyBeanMethods = false)
@Import({ShadowLog.class, UsageLog.class})
final class ReportConfiguration {
    @Bean
    DecisionMeters sluiceDecisionMeters(Infrastructure base) {
        return new DecisionMeters(base.meters());
    }

    @Bean
    MissingCosts sluiceMissingCosts(Infrastructure base) {
        return new MissingCosts(base.meters(), base.log());
    }

    @Bean
    TokenMeters sluiceTokenMeters(Infrastructure base) {
        return new TokenMeters(base.meters());
    }

    @Bean
    @ConditionalOnBooleanProperty("sluice.access-log.enabled")
    AccessLog sluiceAccessLog(Infrastructure base) {
        String file = base.properties().accessLog().file();
        LineWriter.Target target = file == null ? System.out::write : LineWriter.Target.file(Path.of(file));
        try {
            target.write(new byte[0]);
        } catch (IOException e) {
            throw new SetupException("sluice.access-log.file: " + file + " cannot be written ("
                    + e.getClass().getSimpleName() + ")");
        }
        return new AccessLog(new LineWriter(target, base.meters()).start(base.scheduler()), base.clock());
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(ReactiveHealthIndicator.class)
    static final class HealthConfiguration {
        /** Always up: if a failing store took replicas out of service, failing open would become an outage. */
        @Bean
        ReactiveHealthIndicator sluiceHealthIndicator(ConfiguredStore store, ObjectProvider<LivePolicy> policies) {
            LivePolicy policy = policies.getIfAvailable();
            return () -> Mono.fromSupplier(() -> Health.up()
                    .withDetails(store.status())
                    .withDetails(policy == null ? Map.of() : Map.of("policy", policy.status()))
                    .build());
        }
    }
}
