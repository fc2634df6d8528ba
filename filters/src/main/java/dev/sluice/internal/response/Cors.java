package dev.sluice.internal.response;

import java.util.Collection;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.http.HttpHeaders;
import org.springframework.web.server.ServerWebExchange;

/** Lets a page on another origin read what Sluice tells it. */
public final class Cors {

    private Cors() {}

    public static void expose(Collection<String> names, ServerWebExchange exchange) {
        if (isCrossOrigin(exchange) && !names.isEmpty()) {
            // One line, since NGINX passes on only the first of a forward-auth answer.
            HttpHeaders headers = exchange.getResponse().getHeaders();
            headers.set(
                    HttpHeaders.ACCESS_CONTROL_EXPOSE_HEADERS,
                    Stream.concat(
                                    headers.getOrEmpty(HttpHeaders.ACCESS_CONTROL_EXPOSE_HEADERS).stream(),
                                    names.stream())
                            .collect(Collectors.joining(", ")));
        }
    }

    /**
     * Lets a page read a refusal. Where the upstream does the CORS, a refusal never gets its headers. The wildcard is
     * safe: browsers do not accept it for a request with cookies.
     */
    static void allowReading(ServerWebExchange exchange) {
        HttpHeaders headers = exchange.getResponse().getHeaders();
        if (isCrossOrigin(exchange) && headers.getAccessControlAllowOrigin() == null) {
            headers.setAccessControlAllowOrigin("*");
        }
    }

    static boolean isCrossOrigin(ServerWebExchange exchange) {
        return exchange.getRequest().getHeaders().containsHeader(HttpHeaders.ORIGIN);
    }
}
