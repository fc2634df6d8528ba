package dev.sluice.internal.request;

import inet.ipaddr.AddressStringParameters.RangeParameters;
import inet.ipaddr.HostName;
import inet.ipaddr.HostNameParameters;
import inet.ipaddr.IPAddress;
import inet.ipaddr.IPAddressString;
import inet.ipaddr.IPAddressStringParameters;
import inet.ipaddr.ipv4.IPv4Address;
import inet.ipaddr.ipv6.IPv6Address;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** Reads IP addresses, never through DNS. An IPv4 address in IPv6 notation comes out as IPv4. */
public final class Addresses {

    private static final IPAddressStringParameters RANGE =
            strict(new IPAddressStringParameters.Builder()).toParams();
    private static final HostNameParameters HOP = strict(new HostNameParameters.Builder()
                    .allowEmpty(false)
                    .allowService(false)
                    .getAddressOptionsBuilder())
            .allowPrefix(false)
            .getParentBuilder()
            .toParams();

    private Addresses() {}

    public static IPAddress of(InetAddress address) {
        byte[] bytes = address.getAddress();
        return plain(bytes.length == IPv4Address.BYTE_COUNT ? new IPv4Address(bytes) : new IPv6Address(bytes));
    }

    /** An address as proxies write it, with or without brackets and a port; null for anything else. */
    public static @Nullable IPAddress hop(String text) {
        IPAddress address = new HostName(text, HOP).asAddress();
        return address == null || address.isMultiple() ? null : plain(address.withoutPrefixLength());
    }

    /**
     * An address or a CIDR range.
     *
     * @throws IllegalArgumentException for anything else
     */
    public static IPAddress range(String text) {
        IPAddress range = new IPAddressString(text, RANGE).getAddress();
        if (range == null) {
            throw new IllegalArgumentException("expected an address or a CIDR range such as 10.0.0.0/8");
        }
        if (!range.isPrefixBlock() && range.isPrefixed()) {
            throw new IllegalArgumentException(
                    "expected a CIDR range that starts at its address; this one would be all of "
                            + range.toPrefixBlock());
        }
        return plain(range);
    }

    private static IPAddress plain(IPAddress address) {
        if (!(address instanceof IPv6Address v6)) {
            return address;
        }
        return v6.isIPv4Mapped() ? v6.getEmbeddedIPv4Address() : v6.removeZone();
    }

    /**
     * The options for parsing addresses. The library also reads wildcards and shorthands, which here would be typos
     * that match too much.
     */
    private static IPAddressStringParameters.Builder strict(IPAddressStringParameters.Builder options) {
        return options.allowEmpty(false)
                .allowAll(false)
                .allowSingleSegment(false)
                .allow_inet_aton(false)
                .allowPrefixOnly(false)
                .allowMask(false)
                .setRangeOptions(RangeParameters.NO_RANGE);
    }
}
