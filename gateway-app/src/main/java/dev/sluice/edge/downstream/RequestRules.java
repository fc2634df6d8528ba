package dev.sluice.edge.downstream;

import dev.sluice.internal.response.Refusal;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;

/** What RFC 9110 and RFC 9112 have a gateway check in a request before it forwards that. */
final class RequestRules {

    private static final Pattern HOST = Pattern.compile("(\\[[\\p{XDigit}:.]++]|[\\w.~%!$&'()*+;=-]++)(:\\d{0,5})?");

    private static final String MAX_FORWARDS = "Max-Forwards";

    private RequestRules() {}

    /** The answer to a request that cannot be forwarded; null if it can. Takes the target as it was sent. */
    static @Nullable Refusal check(HttpRequest head, String target) {
        HttpMethod method = head.method();
        boolean isHttp10 = head.protocolVersion().equals(HttpVersion.HTTP_1_0);
        if (head.protocolVersion().majorVersion() != 1
                || !head.protocolVersion().protocolName().equals("HTTP")) {
            return closing(HttpStatus.HTTP_VERSION_NOT_SUPPORTED, "The gateway speaks HTTP/1.0, HTTP/1.1 and HTTP/2.");
        }
        if (method.equals(HttpMethod.CONNECT)) {
            return closing(HttpStatus.NOT_IMPLEMENTED, "The gateway opens no tunnels.");
        }
        if (!HopByHop.hasKnownCoding(head.headers())) {
            return closing(HttpStatus.NOT_IMPLEMENTED, "The only Transfer-Encoding that the gateway knows is chunked.");
        }
        List<String> hosts = head.headers().getAll(HttpHeaderNames.HOST);
        if (!(hosts.isEmpty()
                ? isHttp10
                : hosts.size() == 1 && HOST.matcher(hosts.get(0)).matches())) {
            return closing(HttpStatus.BAD_REQUEST, "A request needs exactly one valid Host header.");
        }
        boolean isValidTarget = target.equals("*")
                ? method.equals(HttpMethod.OPTIONS)
                : target.startsWith("/") || RequestTarget.authorityOf(target) != null;
        if (!isValidTarget) {
            return closing(HttpStatus.BAD_REQUEST, "A request's target has to be a path or an http URL.");
        }
        return method.equals(HttpMethod.OPTIONS) || method.equals(HttpMethod.TRACE) ? countHop(head.headers()) : null;
    }

    /** Takes one off Max-Forwards. At 0 the request is for the gateway itself. */
    private static @Nullable Refusal countHop(HttpHeaders headers) {
        int hops = headers.getInt(MAX_FORWARDS, -1);
        if (hops > 0) {
            headers.setInt(MAX_FORWARDS, hops - 1);
        }
        return hops == 0
                ? Refusal.plain(
                        HttpStatus.NOT_IMPLEMENTED,
                        Map.of(),
                        "Max-Forwards is 0, and the gateway only forwards this method.")
                : null;
    }

    private static Refusal closing(HttpStatus status, String detail) {
        return Refusal.plain(status, Map.of("Connection", "close"), detail);
    }
}
