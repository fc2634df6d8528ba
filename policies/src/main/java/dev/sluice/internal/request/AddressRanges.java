package dev.sluice.internal.request;

import inet.ipaddr.IPAddress;
import inet.ipaddr.format.util.DualIPv4v6Tries;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A set of addresses and CIDR ranges. */
public final class AddressRanges {

    /** Those that the internet does not route. */
    public static final AddressRanges PRIVATE = new AddressRanges(Stream.of(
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

    private final DualIPv4v6Tries ranges = new DualIPv4v6Tries();
    private final boolean isEmpty;

    public AddressRanges(List<IPAddress> ranges) {
        ranges.forEach(this.ranges::add);
        this.isEmpty = ranges.isEmpty();
    }

    public boolean contains(IPAddress address) {
        return !isEmpty && ranges.elementContains(address);
    }

    /** Each range as text, in order. */
    public List<String> texts() {
        List<String> texts = new ArrayList<>();
        ranges.iterator().forEachRemaining(range -> texts.add(range.toCanonicalString()));
        return texts;
    }

    public boolean isEmpty() {
        return isEmpty;
    }
}
