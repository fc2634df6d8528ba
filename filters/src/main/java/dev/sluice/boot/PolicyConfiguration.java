package dev.sluice.boot;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.filter.PolicySource;
import dev.sluice.filter.SetupException;
import dev.sluice.load.LoadedPolicy;
import dev.sluice.load.PolicyLoader;
import dev.sluice.load.Problem;
import dev.sluice.load.Words;
import dev.sluice.policy.Policy;
import java.nio.file.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Loads the policy directory. */
@Configuration(proxyBeanMethods = false)
final class PolicyConfiguration {

    private static final Logger log = LoggerFactory.getLogger(PolicyConfiguration.class);

    @Bean
    @ConditionalOnMissingBean
    @ConditionalOnProperty("sluice.policies.directory")
    PolicySource sluicePolicySource(SluiceProperties properties) {
        String directory = requireNonNullElse(properties.policies().directory(), "");
        if (directory.isBlank()) {
            throw new SetupException("sluice.policies.directory: expected a directory, found nothing");
        }
        LoadedPolicy loaded = PolicyLoader.load(Path.of(directory));
        Policy policy = loaded.orThrow();
        for (Problem problem : loaded.problems()) {
            log.atLevel(problem.isError() ? org.slf4j.event.Level.ERROR : org.slf4j.event.Level.WARN)
                    .log("{}", problem);
        }
        if (loaded.hasErrors()) {
            log.error("The tenants in files with errors are not loaded, so their keys count as anonymous");
        }
        log.info("Loaded {}: {}", directory, Words.counted(policy.counts()));
        return () -> policy;
    }
}
