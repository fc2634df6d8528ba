package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.Upstream;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.ResourceLeakDetector;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.ReactiveHealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.client.ReactorResourceFactory;
import org.springframework.util.FileSystemUtils;
import reactor.blockhound.BlockHound;
import reactor.blockhound.BlockingOperationError;

/** A host app with Sluice on its class path, on a real port. Closing it fails if an event loop was blocked or a buffer leaked. */
public final class TestGateway implements AutoCloseable {

    private static final Queue<Throwable> blocked = new ConcurrentLinkedQueue<>();

    static {
        System.setProperty("org.springframework.boot.logging.LoggingSystem", "none");
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.PARANOID);
        BlockHound.install(builder -> builder
                // A class is loaded once, from a jar.
                .allowBlockingCallsInside(ClassLoader.class.getName(), "loadClass")
                .allowBlockingCallsInside("java.util.ServiceLoader$LazyClassPathLookupIterator", "hasNext")
                // TLS reads /dev/urandom, which never waits.
                .allowBlockingCallsInside("sun.security.provider.NativePRNG$RandomIO", "ensureBufferValid")
                // The drivers read a version and a certificate, on the SQL store's own thread.
                .allowBlockingCallsInside("io.asyncer.r2dbc.mysql.client.SslBridgeHandler", "userEventTriggered")
                .allowBlockingCallsInside("org.mariadb.r2dbc.util.VersionFactory", "getInstance")
                .blockingMethodCallback(method -> noteIfOurs(new BlockingOperationError(method))));
    }

    /** BlockHound excuses a pool's wait for work only in threads that started after it was installed. Vert.x is the mock API server's. */
    private static void noteIfOurs(Throwable call) {
        if (Stream.of(call.getStackTrace())
                .noneMatch(frame -> frame.getMethodName().equals("getTask")
                        || frame.getClassName().startsWith("io.vertx."))) {
            blocked.add(call);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @EnableAutoConfiguration
    static class App {

        @Bean
        MeterRegistry meters() {
            return new SimpleMeterRegistry();
        }

        /** Otherwise closing one app would stop the event loops of every server in this process. */
        @Bean
        ReactorResourceFactory ownEventLoops() {
            ReactorResourceFactory resources = new ReactorResourceFactory();
            resources.setUseGlobalResources(false);
            resources.setShutdownQuietPeriod(Duration.ZERO);
            return resources;
        }
    }

    private final Upstream upstream = new Upstream();
    private final Queue<String> logged = new ConcurrentLinkedQueue<>();
    private final AppenderBase<ILoggingEvent> appender = new AppenderBase<>() {
        @Override
        protected void append(ILoggingEvent event) {
            logged.add(event.getLevel() + " " + event.getFormattedMessage());
        }
    };
    private final Map<String, String> policies = new HashMap<>();
    private final List<Class<?>> sources = new ArrayList<>(List.of(App.class));
    private final List<String> arguments = new ArrayList<>();
    private final StringBuilder routes = new StringBuilder();
    private Path directory;
    private ConfigurableApplicationContext context;

    /** A route for {@code /id/**}, with filters written as a YAML list's items. */
    public TestGateway route(String id, String filters) {
        return routes(
                "{id: %s, uri: '${upstream}', predicates: ['Path=/%s/**'], filters: [%s]}".formatted(id, id, filters));
    }

    /** A route for every path, after those before it, with the three filters. */
    public TestGateway policyRoute() {
        return routes(
                "{id: all, uri: '${upstream}', predicates: ['Path=/**'], filters: [IpRateLimit, KeyRateLimit, EndpointRateLimit]}");
    }

    public TestGateway routes(String definition) {
        routes.append("  - ").append(definition).append('\n');
        return this;
    }

    public TestGateway policy(String file, String content) {
        policies.put(file, content);
        return this;
    }

    public TestGateway example(String name) {
        try {
            return policy("platform.yaml", Files.readString(Path.of("../policies/examples", name, "platform.yaml")));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public TestGateway tenant(String name, String plan, String... keys) {
        return policy(name + ".yaml", MountedVolume.tenant(name, plan, keys));
    }

    public TestGateway set(String... properties) {
        Stream.of(properties).forEach(property -> arguments.add("--" + property));
        return this;
    }

    /** Lets tests choose a client's address with {@link Client#from}. */
    public TestGateway behindProxy() {
        return set("sluice.trusted-proxies=" + Loopback.HOST);
    }

    public TestGateway with(Class<?> configuration) {
        sources.add(configuration);
        return this;
    }

    public TestGateway start() {
        try {
            directory = Files.createTempDirectory("sluice");
            Path config = Files.writeString(
                    directory.resolve(".routes.yml"), "spring.cloud.gateway.server.webflux.routes:\n" + routes);
            for (Map.Entry<String, String> file : policies.entrySet()) {
                Files.writeString(directory.resolve(file.getKey()), file.getValue());
            }
            if (!policies.isEmpty()) {
                set("sluice.policies.directory=" + directory);
            }
            set(
                    "spring.config.location=file:" + config,
                    "upstream=" + upstream.url(),
                    "server.port=0",
                    "server.address=" + Loopback.HOST);
            set("spring.main.banner-mode=off", "server.shutdown=immediate");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        appender.start();
        rootLogger().addAppender(appender);
        context = new SpringApplicationBuilder(sources.toArray(Class<?>[]::new))
                .logStartupInfo(false)
                .run(arguments.toArray(String[]::new));
        return this;
    }

    public Client client() {
        return new Client(context.getEnvironment().getRequiredProperty("local.server.port", Integer.class));
    }

    public Client management() {
        return new Client(context.getEnvironment().getRequiredProperty("local.management.port", Integer.class));
    }

    public Upstream upstream() {
        return upstream;
    }

    public <T> T bean(String name, Class<T> type) {
        return context.getBean(name, type);
    }

    public <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    public Map<String, Object> health() {
        Health health = bean("sluiceHealthIndicator", ReactiveHealthIndicator.class)
                .health()
                .block();
        assertThat(health.getStatus()).isEqualTo(Status.UP);
        return health.getDetails();
    }

    public void awaitHealthyStore() {
        await().atMost(Duration.ofSeconds(30))
                .untilAsserted(
                        () -> assertThat(health()).containsEntry("state", "up").containsEntry("breaker", "closed"));
    }

    /** The sum of the counters with this name and these tags. */
    public long count(String name, String... tags) {
        return (long) bean("meters", MeterRegistry.class).get(name).tags(tags).counters().stream()
                .mapToDouble(io.micrometer.core.instrument.Counter::count)
                .sum();
    }

    /** What was logged in this process since the gateway began to start, as "LEVEL message". */
    public List<String> log() {
        return List.copyOf(logged);
    }

    /** What has blocked an event loop since this was last asked. */
    static List<Throwable> takeBlockingCalls() {
        return Stream.generate(blocked::poll).takeWhile(Objects::nonNull).toList();
    }

    @Override
    public void close() throws IOException {
        if (context != null) {
            context.close();
        }
        upstream.close();
        FileSystemUtils.deleteRecursively(directory);
        // Netty reports a leak once the buffer is collected and another is allocated.
        ReferenceQueue<Object> collected = new ReferenceQueue<>();
        WeakReference<Object> marker = new WeakReference<>(new Object(), collected);
        System.gc();
        await().pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(2))
                .until(() -> marker.equals(collected.poll()));
        ByteBufAllocator.DEFAULT.buffer().release();
        rootLogger().detachAppender(appender);
        assertThat(log()).noneMatch(line -> line.contains("LEAK"));
        List<Throwable> calls = takeBlockingCalls();
        if (!calls.isEmpty()) {
            throw new AssertionError("An event loop was blocked", calls.get(0));
        }
    }

    private static ch.qos.logback.classic.Logger rootLogger() {
        return (ch.qos.logback.classic.Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME);
    }
}
