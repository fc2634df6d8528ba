package dev.sluice.edge.downstream;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.concurrent.TimeUnit;
import org.springframework.web.util.UriUtils;
import reactor.netty.http.server.HttpServerResponse;
import tools.jackson.databind.json.JsonMapper;

/** Tells a gRPC client of a refusal in its own terms. Filters and the access log have seen the HTTP status by then. */
final class GrpcRefusal {
    private GrpcRefusal() {}

    /** Turns a refusal into a response of headers alone, which ends the call. */
    static void rewrite(HttpServerResponse response, byte[] problem) {
        var headers = response.responseHeaders();
        String detail = JsonMapper.shared().readTree(problem).path("detail").asString("");
        headers.setInt("grpc-status", codeOf(response.status().code()))
                .set("grpc-message", UriUtils.encode(detail, UTF_8))
                .set(HttpHeaderNames.CONTENT_TYPE, "application/grpc")
                .remove(HttpHeaderNames.CONTENT_LENGTH);
        Integer seconds = headers.getInt(HttpHeaderNames.RETRY_AFTER);
        if (seconds != null) {
            headers.set("grpc-retry-pushback-ms", TimeUnit.SECONDS.toMillis(seconds));
        }
        response.status(HttpResponseStatus.OK);
    }

    private static int codeOf(int status) {
        return switch (status) {
            case 413, 429, 431 -> 8; // RESOURCE_EXHAUSTED
            case 401 -> 16; // UNAUTHENTICATED
            case 408, 504 -> 4; // DEADLINE_EXCEEDED
            case 502, 503 -> 14; // UNAVAILABLE
            case 409, 410 -> 10; // ABORTED
            default -> 3; // INVALID_ARGUMENT
        };
    }
}
