package dev.sluice.boot;

import dev.sluice.admin.AdminAuthFilter;
import dev.sluice.admin.AdminEndpoint;
import dev.sluice.admin.TokenCheck;
import dev.sluice.filter.SetupException;
import org.springframework.boot.actuate.autoconfigure.web.ManagementContextConfiguration;
import org.springframework.boot.actuate.autoconfigure.web.ManagementContextType;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.context.annotation.Bean;

/** What only the management port's server has. */
@ManagementContextConfiguration(value = ManagementContextType.CHILD, proxyBeanMethods = false)
@ConditionalOnBean(AdminEndpoint.class)
final class ManagementPortConfiguration {
    @Bean
    AdminAuthFilter sluiceAdminAuthFilter(PathMappedEndpoints endpoints, SluiceProperties properties) {
        String path = endpoints.getPath(EndpointId.of(AdminEndpoint.ID));
        if (path == null) {
            throw new SetupException("sluice.admin.token: add sluice to management.endpoints.web.exposure.include");
        }
        return new AdminAuthFilter(path, new TokenCheck(properties.admin().token()), properties.ipv6Prefix());
    }
}
