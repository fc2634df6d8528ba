package dev.sluice.edge.upstream;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.net.URI;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.web.server.ServerWebExchange;
import reactor.netty.http.client.HttpClientResponse;

/** Keeps an upstream from sending clients to its own address, which they cannot or should not reach. */
final class Redirects {

    private static final List<AsciiString> HEADERS =
            List.of(HttpHeaderNames.LOCATION, HttpHeaderNames.CONTENT_LOCATION);
    private static final Pattern URL = Pattern.compile("(?i)(?:(https?):)?//([^/?#]++)(.*)");
    private static final Pattern HOST = Pattern.compile("[\\w.:\\[\\]-]+");

    private Redirects() {}

    /**
     * Rewrites the location headers. It runs after the route's filters, so one that has rewritten the header has the
     * last word.
     */
    static void pointAtTheGateway(ServerWebExchange exchange, HttpClientResponse answer, HttpHeaders response) {
        for (AsciiString name : HEADERS) {
            String location = response.get(name);
            Matcher url = location == null ? null : URL.matcher(location);
            if (url != null && url.matches()) {
                HttpHeaders told = answer.requestHeaders();
                URI asked = exchange.getRequest().getURI();
                String scheme = first(told.get("X-Forwarded-Proto", asked.getScheme()));
                String host = first(told.get("X-Forwarded-Host", asked.getRawAuthority()));
                if (isOwn(url, answer, scheme) && HOST.matcher(host).matches()) {
                    response.set(
                            name, (UpstreamServer.isSecure(scheme) ? "https://" : "http://") + host + url.group(3));
                }
            }
        }
    }

    /**
     * Whether a URL is the upstream's own. An upstream that redirects to another scheme than its own or the client's
     * means it, and a rewrite would loop.
     */
    private static boolean isOwn(Matcher url, HttpClientResponse answer, String clientsScheme) {
        URI own = URI.create(requireNonNull(answer.resourceUrl()).replaceFirst("(?<=[^/:])/.*", ""));
        String scheme = requireNonNullElse(url.group(1), own.getScheme());
        String authority = withoutDefaultPort(url.group(2));
        // Under PreserveHostHeader, NGINX puts its own port behind the client's host.
        String toldHost = answer.requestHeaders().get(HttpHeaderNames.HOST, "").replaceFirst(":\\d+$", "");
        return (scheme.equalsIgnoreCase(own.getScheme()) || scheme.equalsIgnoreCase(clientsScheme))
                && (authority.equalsIgnoreCase(withoutDefaultPort(own.getRawAuthority()))
                        || authority.equalsIgnoreCase(toldHost + ":" + own.getPort()));
    }

    static String withoutDefaultPort(String authority) {
        return authority.replaceFirst(":(80|443)$", "");
    }

    private static String first(String list) {
        return list.split(",", 2)[0].strip();
    }
}
