package dev.sluice.internal.idempotency;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.Digests;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;

/** Tells a repeat of a request from another request. */
final class RequestDigest {

    private static final int STORED_LENGTH = 16;
    private static final int MAX_PARTS = 1000;
    private static final Pattern BOUNDARY = Pattern.compile("(?i)^multipart/.*; *boundary=(?:\"([^\"]+)\"|([^;\\s]+))");

    private final List<String> head;
    private final byte[] body;
    private final String stored;

    /** A client makes up a new boundary each time it sends a multipart body, so that is left out. */
    RequestDigest(ServerWebExchange exchange, String path, byte[] body) {
        Route route = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        ServerHttpRequest request = exchange.getRequest();
        this.head = List.of(
                route.getUri().toString(),
                request.getMethod().name(),
                path,
                requireNonNullElse(request.getURI().getRawQuery(), ""));
        this.body = body;
        Matcher boundary =
                BOUNDARY.matcher(requireNonNullElse(request.getHeaders().getFirst(HttpHeaders.CONTENT_TYPE), ""));
        String text = new String(body, ISO_8859_1);
        String[] parts = boundary.find()
                ? text.split(Pattern.quote("--" + requireNonNullElse(boundary.group(1), boundary.group(2))), MAX_PARTS)
                : new String[] {text};
        this.stored = digestWith(parts).substring(0, STORED_LENGTH);
    }

    String stored() {
        return stored;
    }

    /** Whether a record is of this request. One of format version 1 has a whole digest, of the body as it was sent. */
    boolean matches(IdempotencyRecord first) {
        return first.request()
                .equals(first.request().length() == STORED_LENGTH ? stored : digestWith(new String(body, ISO_8859_1)));
    }

    private String digestWith(String... parts) {
        return Digests.of(Stream.concat(head.stream(), Stream.of(parts)).toList());
    }
}
