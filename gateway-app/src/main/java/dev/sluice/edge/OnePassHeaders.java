package dev.sluice.edge;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.headers.RemoveHopByHopHeadersFilter;
import org.springframework.http.HttpHeaders;
import org.springframework.web.server.ServerWebExchange;

/**
 * Drops hop-by-hop headers, and the forwarding headers that a client may have made up. Gateway does the same in three
 * filters that each copy every header, which costs a request more than matching its limits.
 */
@ConfigurationProperties(GatewayProperties.PREFIX + ".filter.remove-hop-by-hop")
final class OnePassHeaders extends RemoveHopByHopHeadersFilter {

    private static final List<String> REPLACED =
            List.of("removeForwardedHeadersFilter", "removeXForwardedHeadersFilter", "removeHopByHopHeadersFilter");

    /** Leaves Gateway's filters alone where its own {@code trusted-proxies} has given it others. */
    static BeanFactoryPostProcessor replacingGateways() {
        return beans -> {
            BeanDefinitionRegistry registry = (BeanDefinitionRegistry) beans;
            if (REPLACED.stream().allMatch(registry::containsBeanDefinition)) {
                REPLACED.forEach(registry::removeBeanDefinition);
                registry.registerBeanDefinition("onePassHeaders", new RootBeanDefinition(OnePassHeaders.class));
            }
        };
    }

    @Override
    public HttpHeaders filter(HttpHeaders input, ServerWebExchange exchange) {
        List<String> connection = input.getConnection();
        HttpHeaders kept = new HttpHeaders();
        // The read-only view would copy every entry once more.
        for (Map.Entry<String, List<String>> header : new HttpHeaders(input).headerSet()) {
            String name = header.getKey().toLowerCase(Locale.ROOT);
            boolean hopByHop = getHeaders().contains(name)
                    || (!connection.isEmpty() && connection.stream().anyMatch(name::equalsIgnoreCase));
            if (!hopByHop && !name.equals("forwarded") && !name.startsWith("x-forwarded-")) {
                kept.addAll(header.getKey(), header.getValue());
            }
        }
        return kept;
    }
}
