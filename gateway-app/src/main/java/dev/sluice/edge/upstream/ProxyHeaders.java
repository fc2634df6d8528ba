package dev.sluice.edge.upstream;

import dev.sluice.edge.downstream.ClientRequest;
import dev.sluice.edge.downstream.HopByHop;
import dev.sluice.internal.address.AddressHeader;
import dev.sluice.internal.address.ClientAddresses;
import dev.sluice.internal.address.ResolvedAddress;
import dev.sluice.internal.upstream.CallerHeaders;
import dev.sluice.internal.upstream.ForwardedHeaders;
import io.netty.handler.codec.http.DefaultHttpHeadersFactory;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpHeadersFactory;
import io.netty.util.AsciiString;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.headers.GRPCRequestHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.GRPCResponseHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.HttpHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.RemoveForwardedHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.RemoveHopByHopHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.RemoveXForwardedHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.TransferEncodingNormalizationHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.observation.ObservedRequestHttpHeadersFilter;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.support.Netty4HeadersAdapter;
import org.springframework.web.server.ServerWebExchange;

/**
 * Copies headers across the gateway in one pass, without those that belong to one connection or that a client may have
 * made up. It does the work of Gateway's filters that only drop headers, each of which makes a copy of its own.
 */
public final class ProxyHeaders {

    private static final Set<Class<?>> REPLACED = Set.of(
            CallerHeaders.class,
            ForwardedHeaders.class,
            RemoveHopByHopHeadersFilter.class,
            RemoveForwardedHeadersFilter.class,
            RemoveXForwardedHeadersFilter.class,
            TransferEncodingNormalizationHeadersFilter.class,
            GRPCRequestHeadersFilter.class,
            GRPCResponseHeadersFilter.class,
            ObservedRequestHttpHeadersFilter.class);

    private static final HttpHeadersFactory UNCHECKED =
            DefaultHttpHeadersFactory.headersFactory().withValidation(false);
    private static final AsciiString REAL_IP = AsciiString.cached("X-Real-IP");
    private static final AsciiString X_FORWARDED = AsciiString.cached("x-forwarded-");

    /** Netty's own, from turning HTTP/2 frames into messages. */
    private static final AsciiString X_HTTP2 = AsciiString.cached("x-http2-");

    private final HttpHeaders hopByHop = UNCHECKED.newHeaders();
    private final boolean dropsForwarded;
    private final boolean dropsXForwarded;
    private final List<HttpHeadersFilter> requestFilters;
    private final List<HttpHeadersFilter> responseFilters;
    private final ClientAddresses addresses;
    private final CallerHeaders callerHeaders;
    private final @Nullable ForwardedHeaders forwarded;

    public ProxyHeaders(
            List<HttpHeadersFilter> filters,
            RemoveHopByHopHeadersFilter hops,
            ClientAddresses addresses,
            CallerHeaders callerHeaders,
            @Nullable ForwardedHeaders forwarded) {
        this.callerHeaders = callerHeaders;
        this.forwarded = forwarded;
        hops.getHeaders().forEach(name -> hopByHop.add(name, ""));
        this.dropsForwarded = filters.stream().anyMatch(RemoveForwardedHeadersFilter.class::isInstance);
        this.dropsXForwarded = filters.stream().anyMatch(RemoveXForwardedHeadersFilter.class::isInstance);
        this.requestFilters = remaining(filters, HttpHeadersFilter.Type.REQUEST);
        this.responseFilters = remaining(filters, HttpHeadersFilter.Type.RESPONSE);
        this.addresses = addresses;
    }

    /** What the upstream gets, except for the body's framing. */
    HttpHeaders ofRequest(ServerWebExchange exchange, ClientRequest request) {
        HttpHeaders filtered = request.isAsItCame(exchange.getRequest())
                ? request.headers()
                : toNetty(exchange.getRequest().getHeaders());
        HttpHeaders out = UNCHECKED.newHeaders();
        ResolvedAddress source = addresses.of(exchange);
        boolean keepsXForwarded = !dropsXForwarded || (forwarded != null && source.throughProxy());
        copy(filtered, out, name -> claimsAnAddress(name, keepsXForwarded) || CallerHeaders.isReserved(name));
        if (!exchange.getAttributeOrDefault(ServerWebExchangeUtils.PRESERVE_HOST_HEADER_ATTRIBUTE, false)) {
            out.remove(HttpHeaderNames.HOST);
        }
        correctAddresses(out, source, request);
        var view = new org.springframework.http.HttpHeaders(new Netty4HeadersAdapter(out));
        if (forwarded != null) {
            forwarded.complete(view, exchange);
        }
        callerHeaders.addTo(view, exchange);
        var result = HttpHeadersFilter.filter(requestFilters, view, exchange, HttpHeadersFilter.Type.REQUEST);
        return isSame(result, view) ? out : toNetty(result);
    }

    /** Gateway's remaining filter of responses changes nothing: it ends the upstream's span. */
    void addToResponse(HttpHeaders upstreams, ServerWebExchange exchange, HttpHeaders response) {
        Set<String> named = HopByHop.optionsOf(upstreams);
        copy(
                upstreams,
                response,
                name -> !named.isEmpty() && named.contains(name.toString().toLowerCase(Locale.ROOT)));
        HttpHeadersFilter.filter(
                responseFilters, exchange.getResponse().getHeaders(), exchange, HttpHeadersFilter.Type.RESPONSE);
    }

    /**
     * Corrects the headers that name the client. A proxy passes on an X-Real-IP that it does not set itself, so no
     * peer's is believed. One that a filter set stays.
     */
    private void correctAddresses(HttpHeaders out, ResolvedAddress source, ClientRequest request) {
        String chosen = addresses.header().name();
        if (!source.throughProxy()
                && !chosen.equalsIgnoreCase(AddressHeader.FORWARDED_FOR)
                && isClients(chosen, out, request)) {
            out.remove(chosen);
        }
        if (isClients(REAL_IP, out, request)) {
            out.set(REAL_IP, source.client().ip().toCanonicalString());
        }
    }

    private static boolean isClients(CharSequence name, HttpHeaders out, ClientRequest request) {
        return out.contains(name)
                && !Collections.disjoint(out.getAll(name), request.headers().getAll(name));
    }

    private void copy(HttpHeaders from, HttpHeaders to, Predicate<CharSequence> alsoDropped) {
        for (var headers = from.iteratorCharSequence(); headers.hasNext(); ) {
            var header = headers.next();
            CharSequence name = header.getKey();
            boolean dropped = hopByHop.contains(name) || startsWith(name, X_HTTP2) || alsoDropped.test(name);
            if (!dropped) {
                to.add(name, header.getValue());
            }
        }
    }

    /**
     * Whether a header tells of the client's address, and is to be dropped. To CGI, WSGI and Rack an underscore is a
     * dash, so such a spelling would pass for the header itself.
     */
    private boolean claimsAnAddress(CharSequence name, boolean keepsXForwarded) {
        if (AsciiString.indexOf(name, '_', 0) >= 0) {
            String dashed = name.toString().replace('_', '-');
            return startsWith(dashed, X_FORWARDED)
                    || REAL_IP.contentEqualsIgnoreCase(dashed)
                    || dashed.equalsIgnoreCase(addresses.header().name());
        }
        return (!keepsXForwarded && startsWith(name, X_FORWARDED))
                || (dropsForwarded && AsciiString.contentEqualsIgnoreCase(name, "forwarded"));
    }

    private static boolean startsWith(CharSequence name, AsciiString prefix) {
        return AsciiString.regionMatchesAscii(name, true, 0, prefix, 0, prefix.length());
    }

    private static HttpHeaders toNetty(org.springframework.http.HttpHeaders springs) {
        HttpHeaders headers = UNCHECKED.newHeaders();
        springs.forEach(headers::add);
        return headers;
    }

    @SuppressWarnings("ReferenceEquality")
    private static boolean isSame(Object one, Object other) {
        return one == other;
    }

    private static List<HttpHeadersFilter> remaining(List<HttpHeadersFilter> filters, HttpHeadersFilter.Type type) {
        return filters.stream()
                .filter(filter -> filter.supports(type) && !REPLACED.contains(filter.getClass()))
                .toList();
    }
}
