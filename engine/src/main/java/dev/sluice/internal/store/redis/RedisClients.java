package dev.sluice.internal.store.redis;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.MaintNotificationsConfig;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.SslOptions;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.DefaultEventLoopGroupProvider;
import io.lettuce.core.resource.EventLoopGroupProvider;
import io.lettuce.core.resource.NettyCustomizer;
import io.lettuce.core.resource.Transports;
import io.netty.channel.Channel;
import io.netty.handler.flush.FlushConsolidationHandler;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.NetUtil;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.ssl.SslBundle;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** Lettuce, with every connection on one thread. */
final class RedisClients implements AutoCloseable {

    private final @Nullable SNIHostName configuredName;
    private final EventLoopGroupProvider thread = new DefaultEventLoopGroupProvider(1);
    private final ClientResources resources = ClientResources.builder()
            .eventLoopGroupProvider(thread)
            .nettyCustomizer(new NettyCustomizer() {
                @Override
                public void afterChannelInitialized(Channel channel) {
                    writeTogether(channel);
                    askForTheConfiguredName(channel);
                }
            })
            .build();
    private final RedisClient client = RedisClient.create(resources);
    private final Scheduler replyThread =
            Schedulers.fromExecutorService(thread.allocate(Transports.eventLoopGroupClass()));

    /**
     * Sets Lettuce up without its own reconnection, which would send again a script that may have run, queue commands
     * without bound while Redis is away, and keep a connection that has gone silent.
     */
    RedisClients(RedisSettings settings, @Nullable SslBundle tls) {
        this.configuredName = settings.hostName().map(SNIHostName::new).orElse(null);
        client.setOptions(ClientOptions.builder()
                .autoReconnect(false)
                .timeoutOptions(TimeoutOptions.create())
                .maintNotificationsConfig(MaintNotificationsConfig.disabled())
                .socketOptions(SocketOptions.builder()
                        .connectTimeout(settings.connectTimeout())
                        .build())
                .sslOptions(tls == null ? SslOptions.create() : optionsOf(tls))
                .build());
    }

    Mono<StatefulRedisConnection<byte[], byte[]>> connect(RedisURI uri) {
        return Mono.fromCompletionStage(() -> client.connectAsync(ByteArrayCodec.INSTANCE, uri))
                .subscribeOn(Schedulers.boundedElastic());
    }

    /** Connects to the first of these servers that lets a key be deleted, which a replica does not. */
    @SuppressWarnings("FutureReturnValueIgnored")
    Mono<StatefulRedisConnection<byte[], byte[]>> connectToPrimary(List<RedisURI> servers, byte[] unusedKey) {
        return servers.stream()
                .map(uri -> connect(uri)
                        .delayUntil(connection -> RedisLink.commandsOf(connection)
                                .del(unusedKey)
                                .timeout(uri.getTimeout())
                                .doOnError(error -> connection.closeAsync())))
                .reduce((first, next) -> first.onErrorResume(error -> next))
                .orElseThrow();
    }

    Scheduler replyThread() {
        return replyThread;
    }

    /** Makes one write of the commands of one turn of the thread. On a cluster, that is a command for each slot. */
    private static void writeTogether(Channel channel) {
        channel.pipeline()
                .addFirst(new FlushConsolidationHandler(
                        FlushConsolidationHandler.DEFAULT_EXPLICIT_FLUSH_AFTER_FLUSHES, true));
    }

    /**
     * Lets a server that was announced by its IP address show a certificate for the configured name. The JDK accepts
     * one for the name that it asked for, or else for the address.
     */
    private void askForTheConfiguredName(Channel channel) {
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        if (tls != null
                && configuredName != null
                && NetUtil.createByteArrayFromIpAddressString(tls.engine().getPeerHost()) != null) {
            SSLParameters parameters = tls.engine().getSSLParameters();
            parameters.setServerNames(List.of(configuredName));
            tls.engine().setSSLParameters(parameters);
        }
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
