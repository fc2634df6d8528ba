package dev.sluice.edge.upstream;

import static java.util.Objects.requireNonNull;

import dev.sluice.edge.backpressure.Backpressure;
import dev.sluice.internal.outbound.OutboundHttp;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.util.AttributeKey;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.config.HttpClientSslConfigurer;
import reactor.netty.http.HttpProtocol;
import reactor.netty.http.client.HttpClient;
import reactor.netty.resources.LoopResources;

/** Gateway's HTTP client, with all of its settings, in each form that a request can need. */
public final class HttpClients {

    /** How an upstream is spoken to. */
    enum Protocol {
        /** As Gateway is set up to: HTTP/1.1, or with {@code server.http2.enabled} also HTTP/2 over TLS. */
        USUAL,
        /** For a WebSocket. */
        HTTP_1,
        /** For gRPC. */
        HTTP_2
    }

    /** An attribute that sets a pool apart, whose connections are closed after one request, and so are always new. */
    private static final AttributeKey<Boolean> SINGLE_USE = AttributeKey.valueOf(HttpClients.class, "singleUse");

    private record Form(Protocol protocol, boolean secure) {}

    private final HttpClient gateways;
    private final HttpClientProperties properties;
    private final SslBundles bundles;
    private final Map<Form, HttpClient> forms = new ConcurrentHashMap<>();
    private final Map<EventLoop, LoopResources> loops = new ConcurrentHashMap<>();

    public HttpClients(HttpClient gateways, HttpClientProperties properties, SslBundles bundles) {
        this.gateways = OutboundHttp.withShortDnsCache(gateways)
                .disableRetry(true)
                .option(ChannelOption.RECVBUF_ALLOCATOR, Backpressure.smallReads())
                .option(ChannelOption.SO_KEEPALIVE, true)
                // An upstream may answer and close in the middle of an upload. The failed write must not lose that
                // answer.
                .option(ChannelOption.AUTO_CLOSE, false)
                .http2Settings(settings -> settings.maxHeaderListSize(
                        requireNonNull(properties.getMaxHeaderSize()).toBytes()));
        this.properties = properties;
        this.bundles = bundles;
    }

    HttpClientProperties properties() {
        return properties;
    }

    /** The first call for TLS reads key stores, which no event loop should. */
    HttpClient of(Protocol protocol, boolean secure) {
        return forms.computeIfAbsent(new Form(protocol, secure), this::create);
    }

    /**
     * Gives it a pool for this event loop alone, so that a request never changes threads. A pool of fixed size stays one
     * pool, since that size is a promise to the upstream.
     */
    HttpClient on(EventLoop loop, HttpClient client) {
        return properties.getPool().getType() == HttpClientProperties.Pool.PoolType.FIXED
                ? client
                : client.runOn(loops.computeIfAbsent(loop, unused -> useNative -> loop));
    }

    static HttpClient singleUse(HttpClient client) {
        return client.attr(SINGLE_USE, true).doOnRequest((request, connection) -> connection.markPersistent(false));
    }

    private HttpClient create(Form form) {
        boolean http2 = form.protocol() == Protocol.HTTP_2;
        if (!form.secure()) {
            return gateways.noSSL().protocol(http2 ? HttpProtocol.H2C : HttpProtocol.HTTP11);
        }
        HttpClient client = gateways;
        if (form.protocol() != Protocol.USUAL) {
            ServerProperties alpn = new ServerProperties();
            alpn.getHttp2().setEnabled(http2);
            client = new HttpClientSslConfigurer(properties.getSsl(), alpn, bundles)
                    .configureSsl(gateways.protocol(http2 ? HttpProtocol.H2 : HttpProtocol.HTTP11));
        }
        return client.configuration().isSecure() ? client : client.secure();
    }
}
