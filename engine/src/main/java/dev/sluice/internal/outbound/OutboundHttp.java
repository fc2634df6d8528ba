package dev.sluice.internal.outbound;

import dev.sluice.internal.time.RequestLoop;
import java.time.Duration;
import reactor.core.scheduler.Scheduler;
import reactor.netty.http.HttpResources;
import reactor.netty.http.client.HttpClient;
import reactor.netty.resources.ConnectionProvider;

/** How Sluice's HTTP clients follow a name that moves: within a minute, however steady their traffic is. */
public final class OutboundHttp {

    private static final Duration MAX_LIFE = Duration.ofSeconds(30);
    private static final Duration MAX_DNS_TTL = Duration.ofSeconds(20);

    /** Node closes an idle connection after five seconds. */
    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(4);

    private OutboundHttp() {}

    public static ConnectionProvider.Builder pool(String name) {
        return ConnectionProvider.builder(name).maxIdleTime(IDLE_TIMEOUT).maxLifeTime(MAX_LIFE);
    }

    /** Leaves a client with a proxy as it is, since the proxy resolves its names. */
    public static HttpClient withShortDnsCache(HttpClient client) {
        return client.configuration().hasProxy()
                ? client
                : client.resolver(resolver -> resolver.cacheMaxTimeToLive(MAX_DNS_TTL));
    }

    /** A client for Sluice's own calls, which heeds the JVM's proxy settings. */
    public static HttpClient client(ConnectionProvider connections) {
        return withShortDnsCache(HttpClient.create(connections).proxyWithSystemProperties());
    }

    /** The scheduler for the timeouts of such calls: an event loop of the clients', on which cancelling takes no lock. */
    public static Scheduler timers() {
        return RequestLoop.of(HttpResources.get().onServer(true).next()).timers();
    }
}
