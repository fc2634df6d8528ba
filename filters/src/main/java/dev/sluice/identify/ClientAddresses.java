package dev.sluice.identify;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.request.AddressRanges;
import dev.sluice.request.Addresses;
import dev.sluice.request.ClientAddress;
import inet.ipaddr.IPAddress;
import java.net.InetAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds the client's address: the socket's peer or, behind trusted proxies, the first hop that is not one of them. */
public final class ClientAddresses {

    private static final Logger log = LoggerFactory.getLogger(ClientAddresses.class);

    private static final AddressRanges PRIVATE = new AddressRanges(Stream.of(
                    "10.0.0.0/8",
                    "172.16.0.0/12",
                    "192.168.0.0/16",
                    "100.64.0.0/10",
                    "127.0.0.0/8",
                    "169.254.0.0/16",
                    "fc00::/7",
                    "fe80::/10",
                    "::1")
            .map(Addresses::range)
            .toList());

    private final AddressRanges trusted;
    private final int ipv6Prefix;
    private final AtomicBoolean warned = new AtomicBoolean();

    public ClientAddresses(AddressRanges trusted, int ipv6Prefix) {
        this.trusted = trusted;
        this.ipv6Prefix = ipv6Prefix;
    }

    public ClientAddress of(Arrival arrival) {
        List<IPAddress> hops = hops(arrival);
        IPAddress client = hops.get(0);
        boolean speaksForOthers = hops.size() == 1 && !arrival.forwardedFor().isEmpty();
        if (speaksForOthers
                && trusted.isEmpty()
                && !warned.get()
                && PRIVATE.contains(client)
                && !warned.getAndSet(true)) {
            log.warn(
                    "{} sends X-Forwarded-For, but sluice.trusted-proxies is empty, so all clients behind it share its limits. "
                            + "If it is your proxy, add it to that setting",
                    client);
        }
        return ClientAddress.of(
                client, ipv6Prefix, speaksForOthers || arrival.peer() == null || trusted.contains(client));
    }

    /** From the client to the peer. Whatever stands further left in the header, the client could have made up. */
    List<IPAddress> hops(Arrival arrival) {
        IPAddress peer = Addresses.of(requireNonNullElse(arrival.peer(), InetAddress.getLoopbackAddress()));
        if (arrival.forwardedFor().isEmpty() || !trusted.contains(peer)) {
            return List.of(peer);
        }
        Deque<IPAddress> hops = new ArrayDeque<>(List.of(peer));
        String[] entries = String.join(",", arrival.forwardedFor()).split(",", -1);
        for (int i = entries.length - 1; i >= 0 && trusted.contains(hops.getFirst()); i--) {
            IPAddress hop = Addresses.hop(entries[i].strip());
            if (hop == null) {
                break;
            }
            hops.addFirst(hop);
        }
        return List.copyOf(hops);
    }

    boolean trusts(IPAddress address) {
        return trusted.contains(address);
    }
}
