package dev.sluice.edge.downstream;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.springframework.util.StringUtils;

/** Reads the headers that are for the next hop alone. */
public final class HopByHop {

    /** These frame and address a request. The step that forwards the request writes them anew. */
    private static final Set<String> KEPT =
            Set.of("connection", "content-length", "transfer-encoding", "host", "upgrade");

    private HopByHop() {}

    /** The options in {@code Connection}, in lower case. A lone {@code keep-alive}, as most messages have, is left out. */
    public static Set<String> optionsOf(HttpHeaders headers) {
        if (!headers.contains(HttpHeaderNames.CONNECTION)) {
            return Set.of();
        }
        List<String> lines = headers.getAll(HttpHeaderNames.CONNECTION);
        return lines.size() == 1 && lines.get(0).equalsIgnoreCase("keep-alive")
                ? Set.of()
                : new HashSet<>(List.of(StringUtils.tokenizeToStringArray(
                        String.join(",", lines).toLowerCase(Locale.ROOT), ",")));
    }

    /** Whether the body is plain or chunked. Any other transfer coding would be lost, since its header is not forwarded. */
    public static boolean hasKnownCoding(HttpHeaders headers) {
        return !headers.contains(HttpHeaderNames.TRANSFER_ENCODING)
                || String.join(",", headers.getAll(HttpHeaderNames.TRANSFER_ENCODING))
                        .equalsIgnoreCase("chunked");
    }

    /** Removes what {@code Connection} names from a request as it arrives. Done later, a client could remove the headers that filters set. */
    static void removeFrom(HttpRequest request) {
        for (String name : optionsOf(request.headers())) {
            if (!KEPT.contains(name)) {
                request.headers().remove(name);
            }
        }
        if (request.protocolVersion().equals(HttpVersion.HTTP_1_0)) {
            request.headers().remove(HttpHeaderNames.UPGRADE);
        }
    }
}
