package dev.sluice.edge;

import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;

/** The edge's beans. */
@Configuration(proxyBeanMethods = false)
@Import({
    StrictRoutes.class,
    Preflights.class,
    UpstreamFailures.class,
    LooseTargets.class,
    VerbatimUrls.class,
    DiscreetSpans.class
})
public final class EdgeConfiguration {

    @Bean
    static BeanFactoryPostProcessor onePassHeadersInPlace() {
        return OnePassHeaders.replacingGateways();
    }
}
