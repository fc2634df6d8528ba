package dev.sluice.internal.request;

import inet.ipaddr.IPAddress;

/**
 * The address that a request is counted by.
 *
 * @param network what shares a counter: an IPv4 address, or the prefix of an IPv6 address
 * @param proxy whether this is a proxy's address, which stands for unknown clients and is never exempt
 */
public record ClientAddress(IPAddress ip, String network, boolean proxy) {

    /** Stands in where no address was given, as for an action. It is never exempt, and never blocked. */
    public static final ClientAddress UNKNOWN = of(Addresses.range("192.0.2.0"), 64, true);

    public static ClientAddress of(IPAddress ip, int ipv6Prefix, boolean proxy) {
        IPAddress network = ip.isIPv6() ? ip.toPrefixBlock(ipv6Prefix) : ip;
        return new ClientAddress(ip, network.toCanonicalString(), proxy);
    }
}
