package dev.sluice.internal.address;

import dev.sluice.internal.request.ClientAddress;
import inet.ipaddr.IPAddress;
import java.util.List;

/**
 * Where a request comes from.
 *
 * @param hops from the client to the socket's peer
 * @param throughProxy whether that peer is a trusted proxy
 */
public record ResolvedAddress(RawRequest raw, ClientAddress client, List<IPAddress> hops, boolean throughProxy) {}
