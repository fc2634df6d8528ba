package dev.sluice.internal.response;

import dev.sluice.internal.policy.ResponseFormat;
import java.util.regex.Pattern;
import org.springframework.http.HttpHeaders;
import org.springframework.web.server.ServerWebExchange;

/** What a request's client expects of the gateway's own answers. */
public interface RefusalContext {

    /** The exchange's attribute that holds it. */
    String ATTRIBUTE = RefusalContext.class.getName();

    /** The content types of gRPC. gRPC-Web is plain HTTP. */
    Pattern GRPC = Pattern.compile("(?i)application/grpc([+;].*)?");

    ResponseFormat format();

    String requestId();

    /** Hears that the response is the gateway's own, which is no download. */
    void refused();

    /** The format of a refusal. */
    static ResponseFormat formatOf(ServerWebExchange exchange) {
        RefusalContext context = exchange.getAttribute(ATTRIBUTE);
        // A gRPC client gets its refusal as a status, which is made from the default body.
        String type = exchange.getRequest().getHeaders().getFirst(HttpHeaders.CONTENT_TYPE);
        return context == null || (type != null && GRPC.matcher(type).matches())
                ? ResponseFormat.DEFAULT
                : context.format();
    }
}
