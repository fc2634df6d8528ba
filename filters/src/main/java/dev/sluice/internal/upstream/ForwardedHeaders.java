package dev.sluice.internal.upstream;

import dev.sluice.internal.address.AddressHeader;
import dev.sluice.internal.address.ClientAddresses;
import dev.sluice.internal.address.ResolvedAddress;
import java.util.StringJoiner;
import org.springframework.cloud.gateway.filter.headers.HttpHeadersFilter;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;

/**
 * Tells the upstream who the client is, believing the same proxies as the limits do. It adds to the copy from which
 * Gateway has removed every {@code X-Forwarded-*} header, and comes late so that a client's {@code Connection} header
 * cannot have them removed again.
 */
public record ForwardedHeaders(ClientAddresses addresses) implements HttpHeadersFilter, Ordered {

    private static final String PREFIX = "X-Forwarded-";
    private static final String PROTO = PREFIX + "Proto";
    private static final String HOST = PREFIX + "Host";

    @Override
    public HttpHeaders filter(HttpHeaders headers, ServerWebExchange exchange) {
        HttpHeaders sent = exchange.getRequest().getHeaders();
        headers.remove(PROTO);
        headers.remove(HOST);
        if (addresses.of(exchange).throughProxy()) {
            for (String name : sent.headerNames()) {
                if (name.regionMatches(true, 0, PREFIX, 0, PREFIX.length())) {
                    headers.put(name, sent.getOrEmpty(name));
                }
            }
        }
        complete(headers, exchange);
        return headers;
    }

    /** Takes headers in which only a trusted proxy's {@code X-Forwarded-*} are left, and adds what those do not say. */
    public void complete(HttpHeaders headers, ServerWebExchange exchange) {
        ServerHttpRequest request = exchange.getRequest();
        ResolvedAddress source = addresses.of(exchange);
        if (!headers.containsHeader(PROTO)) {
            headers.add(
                    PROTO,
                    source.throughProxy()
                            ? request.getURI().getScheme()
                            : source.raw().scheme());
        }
        String host = request.getHeaders().getFirst(HttpHeaders.HOST);
        if (host != null && !headers.containsHeader(HOST)) {
            headers.add(HOST, host);
        }
        StringJoiner hops = new StringJoiner(", ");
        source.hops().forEach(hop -> hops.add(hop.toCanonicalString()));
        headers.set(AddressHeader.FORWARDED_FOR, hops.toString());
    }

    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE - 1;
    }
}
