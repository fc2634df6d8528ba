package dev.sluice.internal.request;

import inet.ipaddr.IPAddress;
import inet.ipaddr.format.util.DualIPv4v6Tries;
import java.util.List;

/** A set of addresses and CIDR ranges. */
public final class AddressRanges {

    private final DualIPv4v6Tries ranges = new DualIPv4v6Tries();

    public AddressRanges(List<IPAddress> ranges) {
        ranges.forEach(this.ranges::add);
    }

    public boolean contains(IPAddress address) {
        return !isEmpty() && ranges.elementContains(address);
    }

    public boolean isEmpty() {
        return ranges.isEmpty();
    }
}
