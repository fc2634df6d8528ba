package dev.sluice.autoconfigure;

import dev.sluice.internal.admin.ActionCommands;
import dev.sluice.internal.admin.AdminAuthFilter;
import dev.sluice.internal.admin.AdminEndpoint;
import dev.sluice.internal.admin.TokenCheck;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.time.TimeSource;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.actuate.autoconfigure.web.ManagementContextConfiguration;
import org.springframework.boot.actuate.autoconfigure.web.ManagementContextType;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.context.annotation.Bean;
import org.springframework.web.server.WebHandler;
import org.springframework.web.server.adapter.WebHttpHandlerBuilder;

/** What only the management port's server has. */
@ManagementContextConfiguration(value = ManagementContextType.CHILD, proxyBeanMethods = false)
@ConditionalOnBean(AdminEndpoint.class)
final class ManagementPortConfiguration {
    @Bean
    AdminAuthFilter sluiceAdminAuthFilter(
            PathMappedEndpoints endpoints,
            SluiceProperties properties,
            TimeSource clock,
            ActionCommands actions,
            @Qualifier(WebHttpHandlerBuilder.WEB_HANDLER_BEAN_NAME) WebHandler dispatcher) {
        String path = endpoints.getPath(EndpointId.of(AdminEndpoint.ID));
        if (path == null) {
            throw new SetupException("sluice.admin.token: add sluice to management.endpoints.web.exposure.include");
        }
        return new AdminAuthFilter(
                path,
                new TokenCheck(properties.admin().all(), clock::micros),
                properties.ipv6Prefix(),
                dispatcher,
                actions);
    }
}
