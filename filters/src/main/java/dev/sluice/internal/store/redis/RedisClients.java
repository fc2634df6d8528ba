package dev.sluice.internal.store.redis;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.MaintNotificationsConfig;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.SslOptions;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.DefaultEventLoopGroupProvider;
import io.lettuce.core.resource.EventLoopGroupProvider;
import io.lettuce.core.resource.NettyCustomizer;
import io.lettuce.core.resource.Transports;
import io.netty.channel.Channel;
import io.netty.handler.flush.FlushConsolidationHandler;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.ssl.SslBundle;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** Lettuce, with every connection on one thread. */
final class RedisClients implements AutoCloseable {

    /** The commands of one turn of the thread go in one write. On a cluster, that is a command for each slot. */
    private static final NettyCustomizer WRITE_TOGETHER = new NettyCustomizer() {
        @Override
        public void afterChannelInitialized(Channel channel) {
            channel.pipeline()
                    .addFirst(new FlushConsolidationHandler(
                            FlushConsolidationHandler.DEFAULT_EXPLICIT_FLUSH_AFTER_FLUSHES, true));
        }
    };

    private final EventLoopGroupProvider thread = new DefaultEventLoopGroupProvider(1);
    private final ClientResources resources = ClientResources.builder()
            .eventLoopGroupProvider(thread)
            .nettyCustomizer(WRITE_TOGETHER)
            .build();
    private final RedisClient client = RedisClient.create(resources);
    private final Scheduler replyThread =
            Schedulers.fromExecutorService(thread.allocate(Transports.eventLoopGroupClass()));

    /**
     * Sets Lettuce up without its own reconnection, which would send again a script that may have run, queue commands
     * without bound while Redis is away, and keep a connection that has gone silent.
     */
    RedisClients(Duration connectTimeout, @Nullable SslBundle tls) {
        client.setOptions(ClientOptions.builder()
                .autoReconnect(false)
                .timeoutOptions(TimeoutOptions.create())
                .maintNotificationsConfig(MaintNotificationsConfig.disabled())
                .socketOptions(
                        SocketOptions.builder().connectTimeout(connectTimeout).build())
                .sslOptions(tls == null ? SslOptions.create() : optionsOf(tls))
                .build());
    }

    RedisLink link(RedisURI uri) {
        return new RedisLink(client, uri);
    }

    Scheduler replyThread() {
        return replyThread;
    }

    private static SslOptions optionsOf(SslBundle tls) {
        SslOptions.Builder options = SslOptions.builder()
                .keyManager(tls.getManagers().getKeyManagerFactory())
                .trustManager(tls.getManagers().getTrustManagerFactory());
        Optional.ofNullable(tls.getOptions().getCiphers()).ifPresent(options::cipherSuites);
        Optional.ofNullable(tls.getOptions().getEnabledProtocols()).ifPresent(options::protocols);
        return options.build();
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // The threads are daemons, and end by themselves.
    public void close() {
        client.shutdown(Duration.ZERO, Duration.ofSeconds(2));
        resources.shutdown(0, 2, TimeUnit.SECONDS);
        thread.shutdown(0, 2, TimeUnit.SECONDS);
    }
}
