package dev.sluice.internal.upstream;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.policy.ApiKey;
import dev.sluice.request.Caller;
import java.util.HexFormat;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.headers.HttpHeadersFilter;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.web.server.ServerWebExchange;

/**
 * Tells the upstream who is calling, and the request's id. It comes late, so that a client's {@code Connection} header cannot
 * have them removed again.
 */
public final class CallerHeaders implements HttpHeadersFilter, Ordered {

    /** Some servers take any punctuation in a name for a dash. */
    private static final Pattern RESERVED =
            Pattern.compile("(?i)x\\P{Alnum}(sluice\\P{Alnum}(tenant|plan|team|key|user)|request\\P{Alnum}id)");

    private final String issuerPrefix;

    /** Takes the issuer of JWTs, if there is just one, whose users are then named by their subject alone. */
    public CallerHeaders(@Nullable String issuer) {
        this.issuerPrefix = issuer == null ? "" : issuer + " ";
    }

    /** Whether a header could pass for one of these. */
    public static boolean isReserved(CharSequence name) {
        return name.length() > 2
                && (name.charAt(0) | ' ') == 'x'
                && "srSR".indexOf(name.charAt(2)) >= 0
                && RESERVED.matcher(name).matches();
    }

    @Override
    public HttpHeaders filter(HttpHeaders headers, ServerWebExchange exchange) {
        headers.headerNames().stream()
                .filter(CallerHeaders::isReserved)
                .toList()
                .forEach(headers::remove);
        addTo(headers, exchange);
        return headers;
    }

    /** Takes headers that have none of the reserved ones. */
    public void addTo(HttpHeaders headers, ServerWebExchange exchange) {
        headers.add(RequestIds.HEADER, RequestIds.of(exchange));
        Caller caller = exchange.getAttribute(Caller.ATTRIBUTE);
        if (caller != null) {
            String user = caller.user();
            add(headers, "X-Sluice-Tenant", caller.tenant());
            add(headers, "X-Sluice-Plan", caller.plan());
            add(headers, "X-Sluice-Team", caller.team());
            add(headers, "X-Sluice-Key", caller.key() == null ? null : ApiKey.withoutUser(caller.key()));
            add(
                    headers,
                    "X-Sluice-User",
                    user != null && user.startsWith(issuerPrefix) ? user.substring(issuerPrefix.length()) : user);
        }
    }

    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE - 1;
    }

    private static void add(HttpHeaders headers, String name, @Nullable String value) {
        if (value != null) {
            headers.add(name, encoded(value));
        }
    }

    /** Percent-encodes all but visible ASCII, and the percent sign. */
    private static String encoded(String value) {
        StringBuilder text = new StringBuilder(value.length());
        for (byte next : value.getBytes(UTF_8)) {
            if (next > ' ' && next < 127 && next != '%') {
                text.append((char) next);
            } else {
                text.append('%').append(HexFormat.of().withUpperCase().toHexDigits(next));
            }
        }
        return text.toString();
    }
}
