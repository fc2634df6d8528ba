package dev.sluice.internal.address;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.request.ClientAddress;
import inet.ipaddr.IPAddress;
import io.netty.channel.Channel;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.util.Attribute;
import io.netty.util.AttributeKey;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.web.server.ServerWebExchange;

/** Finds the client's address: the socket's peer or, behind trusted proxies, the first hop that is not one of them. */
public final class ClientAddresses {

    private static final Logger log = LoggerFactory.getLogger(ClientAddresses.class);

    private static final String ATTRIBUTE = ResolvedAddress.class.getName();

    private static final AttributeKey<Peer> PEER = AttributeKey.valueOf(Peer.class.getName());

    /** Worked out once for a connection. */
    private record Peer(IPAddress ip, boolean trusted) {}

    private final AddressRanges trusted;
    private final AddressHeader header;
    private final int ipv6Prefix;
    private final AtomicBoolean warned = new AtomicBoolean();

    public ClientAddresses(AddressRanges trusted, AddressHeader header, int ipv6Prefix) {
        this.header = header;
        this.trusted = trusted;
        this.ipv6Prefix = ipv6Prefix;
    }

    public AddressHeader header() {
        return header;
    }

    /** Worked out once for a request. */
    public ResolvedAddress of(ServerWebExchange exchange) {
        ResolvedAddress source = exchange.getAttribute(ATTRIBUTE);
        if (source == null) {
            source = of(RawRequest.of(exchange.getRequest()));
            exchange.getAttributes().put(ATTRIBUTE, source);
        }
        return source;
    }

    /** Whose a connection is, before any request on it has named a client. */
    public String networkOf(Channel connection) {
        return ClientAddress.of(peerOf(connection).ip(), ipv6Prefix, false).network();
    }

    public boolean isFromTrustedProxy(Channel connection) {
        return peerOf(connection).trusted();
    }

    private Peer peerOf(Channel connection) {
        InetAddress socket = connection.remoteAddress() instanceof InetSocketAddress inet ? inet.getAddress() : null;
        return peerOf(socket, ProxyProtocol.sourceOf(connection));
    }

    public ResolvedAddress of(RawRequest raw) {
        Peer peer = peerOf(raw);
        List<String> named = raw.headers().apply(header.name());
        if (!named.isEmpty() && peer.trusted()) {
            return behind(peer.ip(), header.entries(named), raw);
        }
        boolean speaksForOthers = !named.isEmpty()
                || !raw.headers().apply(AddressHeader.FORWARDED_FOR).isEmpty();
        if (speaksForOthers
                && trusted.isEmpty()
                && !warned.get()
                && AddressRanges.PRIVATE.contains(peer.ip())
                && !warned.getAndSet(true)) {
            log.warn(
                    "{} sends {}, but sluice.trusted-proxies is empty, so all clients behind it share its limits. "
                            + "If it is your proxy, add it to that setting",
                    peer.ip(),
                    named.isEmpty() ? AddressHeader.FORWARDED_FOR : header.name());
        }
        boolean isProxy = speaksForOthers || peer.trusted() || raw.peer() == null;
        return new ResolvedAddress(
                raw, ClientAddress.of(peer.ip(), ipv6Prefix, isProxy), List.of(peer.ip()), peer.trusted());
    }

    /** Whatever stands left of the first hop that is not trusted, the client could have made up. */
    private ResolvedAddress behind(IPAddress proxy, String[] entries, RawRequest raw) {
        List<IPAddress> hops = new ArrayList<>(2);
        hops.add(proxy);
        boolean isProxy = true;
        for (int i = entries.length - 1; i >= 0 && isProxy; i--) {
            IPAddress hop = header.addressOf(entries[i]);
            if (hop == null) {
                break;
            }
            hops.add(0, hop);
            isProxy = trusted.contains(hop);
        }
        return new ResolvedAddress(raw, ClientAddress.of(hops.get(0), ipv6Prefix, isProxy), hops, true);
    }

    private Peer peerOf(RawRequest raw) {
        Channel channel = raw.channel();
        if (channel == null) {
            return peerOf(raw.peer(), null);
        }
        Channel connection = channel instanceof Http2StreamChannel ? channel.parent() : channel;
        Attribute<Peer> known = connection.attr(PEER);
        if (known.get() == null) {
            known.set(peerOf(raw.peer(), ProxyProtocol.sourceOf(connection)));
        }
        return known.get();
    }

    /**
     * The connection's peer. A trusted proxy that has named a source in the PROXY protocol only carries that source's
     * bytes.
     */
    private Peer peerOf(@Nullable InetAddress socket, @Nullable IPAddress source) {
        IPAddress direct = Addresses.of(requireNonNullElse(socket, InetAddress.getLoopbackAddress()));
        IPAddress ip = source != null && trusted.contains(direct) ? source : direct;
        return new Peer(ip, trusted.contains(ip));
    }
}
