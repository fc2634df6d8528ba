package dev.sluice.edge.downstream;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.sun.management.UnixOperatingSystemMXBean;
import dev.sluice.edge.backpressure.Backpressure;
import dev.sluice.edge.forwardauth.ForwardAuthCalls;
import dev.sluice.edge.settings.EdgeSettings;
import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.log.CountedLog;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.handler.codec.http2.Http2StreamChannel;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.reactor.netty.NettyReactiveWebServerFactory;
import org.springframework.boot.reactor.netty.autoconfigure.NettyServerProperties;
import org.springframework.boot.web.server.Http2;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.core.env.Environment;
import reactor.core.scheduler.Schedulers;
import reactor.netty.ConnectionObserver;
import reactor.netty.http.server.HttpServer;

/** Sets up the traffic port. The management port is left alone, so that no flood keeps a probe out. */
public final class ServerSetup implements WebServerFactoryCustomizer<NettyReactiveWebServerFactory> {

    /**
     * How long an idle connection is kept. Google's balancer reuses a connection for up to 600 s, and fails a request
     * if the other end has closed it first.
     */
    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(650);

    private static final int HEAP_PER_CONNECTION = 24 * 1024;
    private static final int HEAP_PER_REQUEST = 60 * 1024;
    private static final int SPARE_FILES = 256;
    private static final int STREAMS_PER_CONNECTION = 1000;

    /**
     * The most that the kernel holds unsent. Left to itself the kernel queues megabytes for a slow reader, which also
     * hides that it reads at all.
     */
    private static final long UNSENT_IN_KERNEL = 128 * 1024;

    private final EdgeContext edge;
    private final boolean http2;
    private volatile @Nullable Channel listener;

    public ServerSetup(
            EdgeSettings settings,
            ServerProperties server,
            NettyServerProperties netty,
            ExchangeBuffers buffers,
            CountedLog log,
            MeterRegistry meters,
            ObjectProvider<ForwardAuthCalls> forwardAuth,
            Engine engine,
            Environment environment) {
        // A request has a connection to its upstream too.
        long files = openFileLimit() - SPARE_FILES;
        long heap = Runtime.getRuntime().maxMemory();
        ConnectionCap<ConnectionHandler> connections = new ConnectionCap<>(
                requireNonNullElse(
                        settings.maxConnections(), (int) Math.min(heap / HEAP_PER_CONNECTION, files * 3 / 5)),
                Schedulers.boundedElastic()::schedule);
        RequestCap requests = new RequestCap(
                requireNonNullElse(settings.maxRequests(), (int) Math.min(heap / HEAP_PER_REQUEST, files / 4)),
                engine.queues::waiting);
        Gauge.builder("sluice.edge.connections", () -> connections.members().size())
                .register(meters);
        Gauge.builder("sluice.edge.connections.max", connections::max).register(meters);
        Gauge.builder("sluice.edge.requests", requests::size).register(meters);
        Gauge.builder("sluice.edge.requests.max", requests::max).register(meters);
        LineBuffer.verify();
        this.edge = new EdgeContext(
                settings,
                requireNonNullElse(netty.getIdleTimeout(), IDLE_TIMEOUT),
                netty.getMaxInitialLineLength().toBytes(),
                server.getMaxHttpRequestHeaderSize().toBytes(),
                connections,
                requests,
                new AtomicReference<>(),
                buffers,
                log,
                engine::responseFormats,
                forwardAuth.getIfAvailable());
        // The default is not written as a property, since Gateway would then speak HTTP/2 to every upstream that can.
        this.http2 = environment.getProperty("server.http2.enabled", Boolean.class, true);
    }

    @Override
    public void customize(NettyReactiveWebServerFactory factory) {
        Http2 protocol = new Http2();
        protocol.setEnabled(http2);
        factory.setHttp2(protocol);
        factory.addServerCustomizers(server -> apply(server).doOnBound(bound -> listener = bound.channel()));
    }

    /** Gives a server the edge's handlers and options. */
    public HttpServer apply(HttpServer server) {
        return server.childOption(ChannelOption.RECVBUF_ALLOCATOR, Backpressure.smallReads())
                // Nothing else finds out that the client of a quiet WebSocket is gone.
                .childOption(ChannelOption.SO_KEEPALIVE, true)
                .http2Settings(settings -> settings.maxConcurrentStreams(STREAMS_PER_CONNECTION)
                        .maxHeaderListSize(edge.maxLineLength() + edge.maxHeaderSize())
                        // Netty's caps count honest cancellations too. Http2Handler has its own.
                        .maxDecodedRstFramesPerWindow(0, 0)
                        .maxEncodedRstFramesPerWindow(0, 0))
                .doOnChannelInit((observer, channel, remote) -> accept(channel))
                .childObserve((connection, state) -> {
                    if (state == ConnectionObserver.State.CONFIGURED
                            && connection.channel() instanceof Http2StreamChannel stream) {
                        RequestHandler.addTo(
                                stream.pipeline(),
                                requireNonNull(stream.parent().pipeline().get(ConnectionHandler.class)),
                                edge);
                    }
                });
    }

    EdgeContext edge() {
        return edge;
    }

    void stopListening() {
        Channel open = listener;
        if (open != null) {
            open.close().awaitUninterruptibly();
        }
    }

    private void accept(Channel channel) {
        if (channel instanceof EpollSocketChannel socket) {
            socket.config().setTcpNotSentLowAt(UNSENT_IN_KERNEL);
        }
        ConnectionHandler.addTo(channel.pipeline(), edge);
    }

    private static long openFileLimit() {
        return ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
                ? Math.min(unix.getMaxFileDescriptorCount(), Integer.MAX_VALUE)
                : Integer.MAX_VALUE;
    }
}
