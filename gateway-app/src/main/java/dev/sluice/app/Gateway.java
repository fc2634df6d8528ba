package dev.sluice.app;

import dev.sluice.edge.EdgeConfiguration;
import dev.sluice.filter.EndpointRateLimitGatewayFilterFactory;
import dev.sluice.filter.IpRateLimitGatewayFilterFactory;
import dev.sluice.filter.KeyRateLimitGatewayFilterFactory;
import dev.sluice.filter.LoadSheddingGatewayFilterFactory;
import dev.sluice.filter.UpstreamKeyGatewayFilterFactory;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.store.MemoryStores;
import dev.sluice.internal.store.redis.RedisSettings;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.route.builder.RouteLocatorBuilder;
import org.springframework.context.annotation.Import;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import reactor.netty.ReactorNetty;

/** Starts the Spring application. */
final class Gateway {

    @SpringBootConfiguration(proxyBeanMethods = false)
    @EnableAutoConfiguration
    @Import(EdgeConfiguration.class)
    static final class Application {}

    private final SpringApplication application = new SpringApplication(Application.class);

    Gateway() {
        // Reactor Netty would start at least four event loops, which on fewer cores only take turns.
        System.getProperties()
                .putIfAbsent(
                        ReactorNetty.IO_WORKER_COUNT,
                        Integer.toString(Runtime.getRuntime().availableProcessors()));
        // Connections are accepted on a thread of their own. On an event loop, one could get the file descriptor of a
        // socket that has just been closed, and with it the events that epoll had already reported for that socket.
        System.getProperties().putIfAbsent(ReactorNetty.IO_SELECT_COUNT, "1");
        // Netty would read the hosts file only once.
        System.getProperties()
                .putIfAbsent("io.netty.hostsFileRefreshInterval", Long.toString(TimeUnit.SECONDS.toNanos(20)));
        // Netty would prefer BoringSSL, which ignores a list of TLS 1.3 ciphers and refuses some certificates.
        System.getProperties().putIfAbsent("io.netty.handler.ssl.noOpenSsl", "true");
        application.setLogStartupInfo(false);
        application.addInitializers(context -> ExitOnOutOfMemory.install());
        application.addInitializers(context -> checkPorts(context.getEnvironment()));
        application.addInitializers(context -> Telemetry.addDefaults(context.getEnvironment()));
    }

    /** Adds a route for every path, behind any others, with the three filters. It may have load shedding, and a header with the upstream's key. */
    Gateway withUpstream(URI upstream, @Nullable String sheddingMode, Map.@Nullable Entry<String, String> key) {
        return with(context -> context.registerBean(
                "upstreamRoute",
                RouteLocator.class,
                () -> context.getBean(RouteLocatorBuilder.class)
                        .routes()
                        .route(
                                "upstream",
                                route -> route.order(Ordered.LOWEST_PRECEDENCE)
                                        .alwaysTrue()
                                        .filters(spec -> spec.filters(filters(context, sheddingMode, key)))
                                        .uri(upstream))
                        .build()));
    }

    private static List<GatewayFilter> filters(
            GenericApplicationContext context, @Nullable String sheddingMode, Map.@Nullable Entry<String, String> key) {
        List<GatewayFilter> filters = new ArrayList<>(List.of(
                context.getBean(IpRateLimitGatewayFilterFactory.class).fromPolicy(),
                context.getBean(KeyRateLimitGatewayFilterFactory.class).fromPolicy(),
                context.getBean(EndpointRateLimitGatewayFilterFactory.class).fromPolicy()));
        if (sheddingMode != null) {
            filters.add(context.getBean(LoadSheddingGatewayFilterFactory.class)
                    .apply(arguments -> arguments.with("mode", sheddingMode)));
        }
        if (key != null) {
            filters.add(context.getBean(UpstreamKeyGatewayFilterFactory.class).filter(key.getKey(), key.getValue()));
        }
        return filters;
    }

    /** Stops start-up if another Redis would win over the one on the command line. */
    Gateway withoutOwnRedis() {
        return with(context -> {
            if (Binder.get(context.getEnvironment())
                    .bindOrCreate(RedisSettings.OWN_PREFIX, RedisSettings.class)
                    .hasAddress()) {
                throw new SetupException(
                        "--redis and " + RedisSettings.OWN_PREFIX + " both name a Redis. Keep one of them");
            }
        });
    }

    Gateway withPolicy(Policy policy) {
        return with(context -> context.registerBean(PolicySource.class, () -> () -> policy));
    }

    Gateway withStores(MemoryStores stores) {
        return with(context -> context.registerBean(MemoryStores.class, () -> stores));
    }

    /** Starts it, and gives its settings. Null if it could not start, in which case Spring has said why. */
    @Nullable
    Environment start(List<String> properties) {
        try {
            return application.run(properties.toArray(String[]::new)).getEnvironment();
        } catch (RuntimeException reported) {
            return null;
        }
    }

    private Gateway with(Consumer<GenericApplicationContext> beans) {
        application.addInitializers(context -> beans.accept((GenericApplicationContext) context));
        return this;
    }

    /**
     * Refuses one port for both traffic and management. Boot would take the same number to mean that health and metrics
     * are for every client to see.
     */
    private static void checkPorts(Environment environment) {
        String port = environment.getRequiredProperty("server.port");
        if (!port.equals("0") && port.equals(environment.getProperty("management.server.port"))) {
            throw new SetupException("Port " + port
                    + " is set for both traffic and management. Choose another --port or --management.server.port");
        }
    }
}
