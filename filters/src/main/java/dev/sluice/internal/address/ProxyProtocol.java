package dev.sluice.internal.address;

import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Addresses;
import inet.ipaddr.IPAddress;
import io.netty.channel.Channel;
import io.netty.util.AttributeKey;
import java.lang.reflect.Field;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.reactor.netty.NettyReactiveWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.util.Assert;
import reactor.netty.NettyPipeline;
import reactor.netty.http.server.ProxyProtocolSupportType;

/**
 * Reads a PROXY protocol header, of version 1 or 2, at the start of a trusted proxy's connection. From anyone else it
 * is bad HTTP.
 */
public final class ProxyProtocol implements WebServerFactoryCustomizer<NettyReactiveWebServerFactory> {

    /**
     * Where Reactor Netty leaves the header's source. The request's remote address may have been overwritten from a
     * header.
     */
    private static final AttributeKey<InetSocketAddress> SOURCE =
            AttributeKey.valueOf("remoteAddressFromProxyProtocol");

    private static final String UNSUPPORTED = "sluice.proxy-protocol does not work with this version of Reactor Netty";

    private final AddressRanges trusted;

    public ProxyProtocol(AddressRanges trusted) {
        this.trusted = trusted;
        verifyAttribute();
    }

    /** Stops start-up if this version of Reactor Netty leaves the source elsewhere. All clients would share one address. */
    private static void verifyAttribute() {
        try {
            Class<?> reader = Class.forName("reactor.netty.http.server.HAProxyMessageReader");
            Field key = reader.getDeclaredField("REMOTE_ADDRESS_FROM_PROXY_PROTOCOL");
            key.setAccessible(true);
            Assert.state(SOURCE.equals(key.get(null)), UNSUPPORTED);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(UNSUPPORTED, e);
        }
    }

    @Override
    public void customize(NettyReactiveWebServerFactory factory) {
        factory.addServerCustomizers(server -> server.proxyProtocol(ProxyProtocolSupportType.AUTO)
                .doOnChannelInit((observer, channel, unused) -> {
                    if (!(channel.remoteAddress() instanceof InetSocketAddress peer
                            && trusted.contains(Addresses.of(peer.getAddress())))) {
                        channel.pipeline().remove(NettyPipeline.ProxyProtocolDecoder);
                    }
                }));
    }

    /**
     * The source that the PROXY header named. Null if the connection had no such header, or one without an address, as
     * a health check's is.
     */
    static @Nullable IPAddress sourceOf(Channel connection) {
        InetSocketAddress source = connection.attr(SOURCE).get();
        return source == null ? null : Addresses.hop(source.getHostString());
    }
}
