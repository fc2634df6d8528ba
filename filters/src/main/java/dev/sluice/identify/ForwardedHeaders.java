package dev.sluice.identify;

import static java.util.stream.Collectors.joining;

import inet.ipaddr.IPAddress;
import java.util.List;
import org.springframework.cloud.gateway.filter.headers.HttpHeadersFilter;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;

/**
 * Tells the upstream who the client is, believing the same proxies as the limits do. It runs after Gateway's own
 * filter, which removes every {@code X-Forwarded-*} header.
 */
public final class ForwardedHeaders implements HttpHeadersFilter, Ordered {

    private static final String PREFIX = "X-Forwarded-";

    private final ClientAddresses addresses;

    public ForwardedHeaders(ClientAddresses addresses) {
        this.addresses = addresses;
    }

    @Override
    public HttpHeaders filter(HttpHeaders input, ServerWebExchange exchange) {
        ServerHttpRequest request = exchange.getRequest();
        Arrival arrival = Arrival.of(request);
        List<IPAddress> hops = addresses.hops(arrival);
        boolean fromProxy = addresses.trusts(hops.get(hops.size() - 1));

        HttpHeaders output = HttpHeaders.copyOf(input);
        output.set(PREFIX + "Proto", fromProxy ? request.getURI().getScheme() : arrival.scheme());
        String host = request.getHeaders().getFirst(HttpHeaders.HOST);
        if (host != null) {
            output.set(PREFIX + "Host", host);
        }
        if (fromProxy) {
            request.getHeaders().forEach((name, values) -> {
                if (name.regionMatches(true, 0, PREFIX, 0, PREFIX.length())) {
                    output.put(name, values);
                }
            });
        }
        output.set(
                Arrival.FORWARDED_FOR,
                hops.stream().map(IPAddress::toCanonicalString).collect(joining(", ")));
        return output;
    }

    @Override
    public int getOrder() {
        return 1;
    }
}
