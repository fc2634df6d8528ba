package dev.sluice.internal.identity;

import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Addresses;
import inet.ipaddr.IPAddress;
import io.netty.channel.Channel;
import io.netty.util.AttributeKey;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.reactor.netty.NettyReactiveWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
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

    private final AddressRanges trusted;

    public ProxyProtocol(AddressRanges trusted) {
        this.trusted = trusted;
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
