package dev.sluice.edge.route;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.edge.downstream.ServerSetup;
import dev.sluice.edge.forwardauth.ForwardAuthCalls;
import dev.sluice.edge.settings.EdgeSettings;
import dev.sluice.edge.upstream.HttpClients;
import dev.sluice.edge.upstream.Proxy;
import dev.sluice.edge.upstream.ProxyHeaders;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.gateway.LifecycleFilter;
import dev.sluice.internal.gateway.RateLimitFilter;
import dev.sluice.internal.gateway.SentFilter;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.limiter.LocalRateLimiter;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.PolicyFile;
import dev.sluice.internal.policy.load.PolicyLoader;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.internal.upstream.CallerHeaders;
import dev.sluice.internal.upstream.ForwardedHeaders;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.support.StaticListableBeanFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.reactor.netty.autoconfigure.NettyServerProperties;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.cloud.gateway.config.GlobalCorsProperties;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.event.RefreshRoutesResultEvent;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.filter.headers.RemoveHopByHopHeadersFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.context.ApplicationContext;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.http.server.reactive.ReactorHttpHandlerAdapter;
import org.springframework.web.reactive.DispatcherHandler;
import org.springframework.web.reactive.accept.ApiVersionStrategy;
import org.springframework.web.server.adapter.WebHttpHandlerBuilder;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.HttpProtocol;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;
import reactor.netty.resources.ConnectionProvider;

/**
 * Sends requests through the gateway's code before its port opens. Loading and compiling that code would otherwise hold up the first
 * clients. The requests have a port, a route, a policy and an upstream of their own, and no listener hears of them.
 */
public record WarmUp(LifecycleFilter lifecycle, Proxy proxy, ApplicationContext beans)
        implements SmartInitializingSingleton {

    private static final Logger log = LoggerFactory.getLogger(WarmUp.class);

    private static final Duration TIMEOUT = Duration.ofSeconds(3);
    private static final int CONNECTIONS = 8;

    /** Every tenth request is refused. The counters leave the store within seconds. */
    private static final String POLICY = """
  ip: {sluice-warm-up: 1_000_000/s}
  endpoints:
    sluice-warm-up-paths: {match: "GET /{id}", limit: 1_000_000/s}
    sluice-warm-up-refusals: {match: /0, limit: 1/s}
  """;

    @Override
    public void afterSingletonsInstantiated() {
        Duration length = proxy.settings().warmUp();
        if (length.isZero()) {
            return;
        }
        List<DisposableServer> servers = new ArrayList<>();
        try {
            servers.add(bind(HttpServer.create().handle((request, response) -> response.sendString(Mono.just("{}")))));
            Engine engine = ownEngine();
            servers.add(bind(gatewayTo(urlOf(servers.get(0)), engine)));
            log.debug(
                    "The warm-up was answered with these statuses: {}",
                    statusesFrom(urlOf(servers.get(1)), length, engine.limiter).block(length.plus(TIMEOUT)));
        } catch (RuntimeException e) {
            log.debug("The warm-up has failed, so the first requests will be slow", e);
        } finally {
            servers.forEach(DisposableServer::dispose);
        }
    }

    private static Mono<List<Integer>> statusesFrom(String gateway, Duration length, RateLimiter limiter) {
        ConnectionProvider pool = ConnectionProvider.create("warm-up", CONNECTIONS);
        HttpClient client = HttpClient.create(pool).baseUrl(gateway);
        long end = System.nanoTime() + length.toNanos();
        return Flux.range(1, Integer.MAX_VALUE)
                .takeWhile(id -> System.nanoTime() - end < 0 && !fallsBack(limiter))
                .flatMap(
                        id -> client.get()
                                .uri("/" + id % 10)
                                .responseSingle((head, body) ->
                                        body.then(Mono.just(head.status().code()))),
                        CONNECTIONS)
                .distinct()
                .collectSortedList()
                .doFinally(signal -> pool.dispose());
    }

    private HttpServer gatewayTo(String upstream, Engine engine) {
        Route route = Route.async()
                .id("warm-up")
                .uri(upstream)
                .predicate(exchange -> true)
                .filters(Stream.of(Layer.values())
                        .<GatewayFilter>map(layer ->
                                new OrderedGatewayFilter(new RateLimitFilter(layer.toString(), layer, null, null), 0))
                        .toList())
                .build();
        RouteFilters filters = new RouteFilters(List.of(beans.getBean(SentFilter.class)), plainProxy());
        RouteMatcher matcher = new RouteMatcher(
                filters,
                () -> Flux.just(route),
                new GlobalCorsProperties(),
                new StandardEnvironment(),
                beans.getBeanProvider(ApiVersionStrategy.class),
                beans.getBean(CountedLog.class));
        matcher.onApplicationEvent(new RefreshRoutesResultEvent(this));

        DispatcherHandler dispatcher = beans.getBean(DispatcherHandler.class);
        WebHttpHandlerBuilder handler =
                WebHttpHandlerBuilder.webHandler(dispatcher).filter(lifecycle.under(engine));
        TrafficHandler.install(handler, new Router(matcher, filters, dispatcher), dispatcher, null);
        return serverWithDefaults(engine)
                .apply(HttpServer.create().protocol(HttpProtocol.H2C, HttpProtocol.HTTP11))
                .handle(new ReactorHttpHandlerAdapter(handler.build()));
    }

    /** The gateway's own caps may be too small for these requests. */
    private ServerSetup serverWithDefaults(Engine engine) {
        return new ServerSetup(
                new Binder().bindOrCreate(EdgeSettings.PREFIX, EdgeSettings.class),
                new ServerProperties(),
                new NettyServerProperties(),
                proxy.buffers(),
                beans.getBean(CountedLog.class),
                new CompositeMeterRegistry(),
                new StaticListableBeanFactory().getBeanProvider(ForwardAuthCalls.class),
                engine,
                new StandardEnvironment());
    }

    /** A proxy without the gateway's client settings, which could make spans or lead through an HTTP proxy. */
    private Proxy plainProxy() {
        return new Proxy(
                new HttpClients(
                        HttpClient.create(),
                        beans.getBean(HttpClientProperties.class),
                        beans.getBean(SslBundles.class)),
                new ProxyHeaders(
                        List.of(),
                        new RemoveHopByHopHeadersFilter(),
                        lifecycle.addresses(),
                        new CallerHeaders(null),
                        new ForwardedHeaders(lifecycle.addresses())),
                proxy.webSockets(),
                proxy.buffers(),
                proxy.settings(),
                proxy.gateway());
    }

    private Engine ownEngine() {
        Policy policy = PolicyLoader.load("warm-up", List.of(new PolicyFile("platform.yaml", POLICY.getBytes(UTF_8))))
                .orThrow();
        TimeSource clock = lifecycle.clock();
        RateLimiter real = lifecycle.engine().limiter;
        RateLimiter limiter =
                fallsBack(real) ? new LocalRateLimiter(new MemoryStore(CONNECTIONS, clock::micros)) : real;
        return new Engine(() -> policy, () -> Interventions.NONE, limiter, List.of(), clock);
    }

    /** Whether the store is failing, so that the fallback would count these requests among its decisions. */
    private static boolean fallsBack(RateLimiter limiter) {
        return limiter.status().containsKey("failing");
    }

    private static DisposableServer bind(HttpServer server) {
        return server.bindAddress(() -> new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
                .bindNow(TIMEOUT);
    }

    private static String urlOf(DisposableServer server) {
        return "http://" + NetUtil.toSocketAddressString((InetSocketAddress) server.address());
    }
}
