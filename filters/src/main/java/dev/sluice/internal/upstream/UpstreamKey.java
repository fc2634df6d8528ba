package dev.sluice.internal.upstream;

import dev.sluice.internal.address.RawRequest;
import dev.sluice.internal.caller.KeySources;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.response.Refusal;
import dev.sluice.request.Caller;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.RouteToRequestUrlFilter;
import org.springframework.cloud.gateway.filter.headers.HttpHeadersFilter;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClientResponse;

/**
 * {@code UpstreamKey} on a route: a vendor gets the company's key and nothing that names the caller, and the caller gets nothing about
 * the company's account. Headers are known by the words in their names, since every vendor and every proxy has its own.
 */
public final class UpstreamKey implements GatewayFilter, Ordered {
    private static final String ATTRIBUTE = UpstreamKey.class.getName();
    private static final String IDEMPOTENCY_KEY = "Idempotency-Key";

    /** What the gateway itself says of the caller, or a filter such as TokenRelay. */
    private static final Pattern OF_THE_GATEWAY =
            Pattern.compile("(?i)x.(sluice|forwarded).*|forwarded|x.real.ip|authorization");

    private static final Pattern OF_THE_CALLER = words(
            "auth\\w*|\\w*token|\\w*key|secret|password|credentials?|jwt|assertion|signature|cookie|session\\w*|cert|user\\w*|email|"
                    + "tenant\\w*|customer\\w*|account\\w*|consumer|principal|identity|oidc|org\\w*|project\\w*|team\\w*|workspace\\w*|client.?id|"
                    + "\\w*(client|real|connecting).?ip\\w*|ip(country|city)?|address|forwarded|via|origin|referer|from|baggage");
    private static final Pattern HARMLESS =
            Pattern.compile("(?i)(x-goog-|x-amz-|x-ms-)?user-?agent|idempotency-key|sec-websocket-key");

    private static final Pattern OF_THE_ACCOUNT = words(
            "rate.?limits?|quota\\w*|remaining|org|organi[sz]ation|project|workspace|account\\w*|tenant|team|user|owner|subscription|billing|"
                    + "balance|credits?|spend|cookie|oauth|\\w*key");

    private static final Refusal ECHO =
            Refusal.plain(HttpStatus.METHOD_NOT_ALLOWED, Map.of(), "TRACE is not passed on.");

    private final String header;
    private final String value;
    private final KeySources sources;
    private final String addressHeader;

    /** Takes the header that has the client's address. */
    public UpstreamKey(String header, String value, KeySources sources, String addressHeader) {
        this.header = header;
        this.value = value;
        this.sources = sources;
        this.addressHeader = addressHeader;
    }

    /** Changes a request's headers once the gateway has added its own, if its route has the filter. */
    public static final class Headers implements HttpHeadersFilter, Ordered {
        @Override
        public HttpHeaders filter(HttpHeaders headers, ServerWebExchange exchange) {
            List<UpstreamKey> keys = exchange.getAttribute(ATTRIBUTE);
            if (keys != null) {
                keys.get(0).dropTheCallersFrom(headers, exchange);
                keys.forEach(key -> headers.set(key.header, key.value));
            }
            return headers;
        }

        @Override
        public int getOrder() {
            return LOWEST_PRECEDENCE;
        }
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next) {
        // An upstream answers TRACE with the request, and so with the key.
        if (exchange.getRequest().getMethod().name().equalsIgnoreCase("TRACE")) {
            return ECHO.send(exchange);
        }
        // A vendor may want two headers.
        List<UpstreamKey> earlier = exchange.getAttributeOrDefault(ATTRIBUTE, List.of());
        exchange.getAttributes()
                .put(ATTRIBUTE, Stream.concat(earlier.stream(), Stream.of(this)).toList());
        return next.filter(withoutKeysInTheQuery(exchange))
                .doOnSuccess(done -> dropTheAccountsHeaders(exchange))
                // A circuit breaker's fallback may lead to another upstream.
                .doOnTerminate(() -> exchange.getAttributes().remove(ATTRIBUTE))
                .doOnCancel(() -> exchange.getAttributes().remove(ATTRIBUTE));
    }

    /** It comes last before the request is sent, so that the route's filters see the caller's key and not the account's headers. */
    @Override
    public int getOrder() {
        return RouteToRequestUrlFilter.ROUTE_TO_URL_FILTER_ORDER - 1;
    }

    /** A header that a filter of the route has set stays, as the company's own account id may be. */
    private void dropTheCallersFrom(HttpHeaders headers, ServerWebExchange exchange) {
        Function<String, List<String>> sent =
                RawRequest.of(exchange.getRequest()).headers();
        for (String name : List.copyOf(headers.headerNames())) {
            if (OF_THE_GATEWAY.matcher(name).matches()) {
                headers.remove(name);
            } else if (namesTheCaller(name)) {
                List<String> own = headers.getOrEmpty(name).stream()
                        .filter(text -> !sent.apply(name).contains(text))
                        .toList();
                headers.remove(name);
                own.forEach(text -> headers.add(name, text));
            }
        }
        // The vendor sees one account, in which one caller could get another's stored response by its key.
        String key = headers.getFirst(IDEMPOTENCY_KEY);
        if (key != null) {
            headers.set(IDEMPOTENCY_KEY, Digests.of(List.of(key, ownerOf(exchange, sent))));
        }
    }

    private boolean namesTheCaller(String name) {
        return sources.includesTheHeader(name)
                || name.equalsIgnoreCase(addressHeader)
                || (OF_THE_CALLER.matcher(name).find()
                        && !HARMLESS.matcher(name).matches());
    }

    /** Where no limit has found a tenant or a user, callers are told apart by their credentials. */
    private String ownerOf(ServerWebExchange exchange, Function<String, List<String>> sent) {
        Caller caller = exchange.getAttributeOrDefault(Caller.ATTRIBUTE, Caller.ANONYMOUS);
        return caller.tenant() != null || caller.user() != null
                ? caller.tenant() + " " + caller.user()
                : sources.keysIn(exchange.getRequest()) + " " + sent.apply(HttpHeaders.AUTHORIZATION);
    }

    private ServerWebExchange withoutKeysInTheQuery(ServerWebExchange exchange) {
        URI uri = exchange.getRequest().getURI();
        if (uri.getRawQuery() == null || !sources.includesTheQuery()) {
            return exchange;
        }
        String rest = Stream.of(uri.getRawQuery().split("&", -1))
                .filter(pair -> !sources.isAKeyInTheQuery(pair))
                .collect(Collectors.joining("&"));
        String path = uri.toString().substring(0, uri.toString().indexOf('?'));
        return exchange.mutate()
                .request(request -> request.uri(URI.create(rest.isEmpty() ? path : path + "?" + rest)))
                .build();
    }

    private static void dropTheAccountsHeaders(ServerWebExchange exchange) {
        HttpClientResponse answer = exchange.getAttribute(ServerWebExchangeUtils.CLIENT_RESPONSE_ATTR);
        if (answer != null && !exchange.getResponse().isCommitted()) {
            answer.responseHeaders().names().stream()
                    .filter(OF_THE_ACCOUNT.asPredicate())
                    .forEach(exchange.getResponse().getHeaders()::remove);
        }
    }

    /** Finds any of these as a whole word of a header's name. */
    private static Pattern words(String alternatives) {
        return Pattern.compile("(?i)(?<!\\p{Alnum})(?:" + alternatives + ")(?!\\p{Alnum})");
    }

    @Override
    public String toString() {
        return "UpstreamKey";
    }
}
