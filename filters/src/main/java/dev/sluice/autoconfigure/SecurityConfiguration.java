package dev.sluice.autoconfigure;

import dev.sluice.internal.gateway.SecurityLimits;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.web.server.WebFilter;

/** Puts {@link SecurityLimits} around Spring Security's filters, in an app that has those. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "org.springframework.security.web.server.WebFilterChainProxy")
final class SecurityConfiguration {

    /** Spring Security's place among the web filters, which it does not publish. */
    private static final int ORDER = -100;

    @Bean
    SecurityLimits sluiceSecurityLimits(RouteLocator routes) {
        return new SecurityLimits(routes);
    }

    @Bean
    @Order(ORDER - 1)
    WebFilter sluiceBeforeSecurity(SecurityLimits limits) {
        return limits::before;
    }

    @Bean
    @Order(ORDER + 1)
    WebFilter sluiceAfterSecurity(SecurityLimits limits) {
        return limits::after;
    }
}
