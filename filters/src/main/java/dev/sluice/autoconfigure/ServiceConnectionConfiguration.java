package dev.sluice.autoconfigure;

import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.store.redis.RedisSettings;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails.Node;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;

/** Finds the Redis of a service connection, such as Testcontainers and Boot's Compose support make. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(DataRedisConnectionDetails.class)
final class ServiceConnectionConfiguration {

    /** Boot's stand-in for a service connection. It names localhost where no property is set. */
    private static final String FROM_PROPERTIES = "PropertiesDataRedisConnectionDetails";

    /** It is lazy, so that an app with several connections can start if Sluice has a Redis of its own. */
    @Bean
    @Lazy
    @Nullable
    ChosenRedis sluiceServiceConnection(
            ObjectProvider<DataRedisConnectionDetails> connections, Environment environment) {
        DataRedisConnectionDetails details = connections.getIfUnique();
        if (details == null && connections.stream().findAny().isPresent()) {
            throw new SetupException("The app has several Redis connections. Make one @Primary, or set "
                    + RedisSettings.OWN_PREFIX + ".url");
        }
        if (details == null || details.getClass().getSimpleName().equals(FROM_PROPERTIES)) {
            return null;
        }
        // As with Boot, what a connection does not tell still comes from the properties.
        RedisSettings app = SetupException.ifInvalid(() -> ChosenRedis.under(RedisSettings.PREFIX, environment))
                .settings();
        Map<String, @Nullable Object> properties = addressOf(details);
        properties.put("username", details.getUsername());
        properties.put("password", details.getPassword());
        properties.put("ssl.enabled", details.getSslBundle() != null);
        properties.put("ssl.verify-hostname", app.ssl().verifyHostname());
        properties.put("client-name", app.clientName());
        properties.put("connect-timeout", app.connectTimeout());
        properties.values().removeIf(Objects::isNull);
        return new ChosenRedis(
                DataRedisConnectionDetails.class.getSimpleName(), RedisSettings.of(properties), details.getSslBundle());
    }

    private static Map<String, @Nullable Object> addressOf(DataRedisConnectionDetails details) {
        Map<String, @Nullable Object> address = new HashMap<>();
        var sentinel = details.getSentinel();
        var cluster = details.getCluster();
        var servers = details.getMasterReplica();
        var server = details.getStandalone();
        if (sentinel != null) {
            address.put("sentinel.nodes", joined(sentinel.getNodes()));
            address.put("sentinel.master", sentinel.getMaster());
            address.put("sentinel.username", sentinel.getUsername());
            address.put("sentinel.password", sentinel.getPassword());
            address.put("database", sentinel.getDatabase());
        } else if (cluster != null) {
            address.put("cluster.nodes", joined(cluster.getNodes()));
        } else if (servers != null) {
            address.put("masterreplica.nodes", joined(servers.getNodes()));
            // The connections of Spring Boot 4.1 name no database here.
            BeanWrapper bean = PropertyAccessorFactory.forBeanPropertyAccess(servers);
            address.put("database", bean.isReadableProperty("database") ? bean.getPropertyValue("database") : null);
        } else if (server != null) {
            address.put("host", server.getHost());
            address.put("port", server.getPort());
            address.put("database", server.getDatabase());
        }
        return address;
    }

    private static String joined(List<Node> nodes) {
        return nodes.stream().map(node -> node.host() + ":" + node.port()).collect(Collectors.joining(","));
    }
}
