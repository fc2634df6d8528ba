package dev.sluice.edge.downstream;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.internal.response.Refusal;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import reactor.netty.http.server.HttpServerResponse;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Tells a gRPC client of a refusal or a failure in its own terms. Filters and the access log see the HTTP status. */
final class Grpc {

    private static final Pattern TIMEOUT = Pattern.compile("(\\d{1,8})([numSMH])");

    private static final Map<String, TimeUnit> UNITS = Map.of(
            "n",
            TimeUnit.NANOSECONDS,
            "u",
            TimeUnit.MICROSECONDS,
            "m",
            TimeUnit.MILLISECONDS,
            "S",
            TimeUnit.SECONDS,
            "M",
            TimeUnit.MINUTES,
            "H",
            TimeUnit.HOURS);

    private static final HexFormat HEX = HexFormat.of().withUpperCase();

    private Grpc() {}

    /** Whether so many nanoseconds are at least the value of a {@code grpc-timeout} header. */
    static boolean hasPassed(String timeout, long nanos) {
        Matcher parts = TIMEOUT.matcher(timeout);
        return parts.matches()
                && nanos >= requireNonNull(UNITS.get(parts.group(2))).toNanos(Long.parseLong(parts.group(1)));
    }

    /** Turns a refusal into a response of headers alone, which ends the call. */
    static void rewrite(HttpServerResponse response, byte[] problem) {
        HttpHeaders headers = response.responseHeaders();
        JsonNode json = JsonMapper.shared().readTree(problem);
        int status = (json.has(Refusal.VIOLATED) ? HttpResponseStatus.TOO_MANY_REQUESTS : response.status()).code();
        headers.setAll(statusOf(status, json.path("detail").asString("")))
                .set(HttpHeaderNames.CONTENT_TYPE, "application/grpc")
                .remove(HttpHeaderNames.CONTENT_LENGTH);
        Integer seconds = headers.getInt(HttpHeaderNames.RETRY_AFTER);
        if (seconds != null) {
            headers.set("grpc-retry-pushback-ms", TimeUnit.SECONDS.toMillis(seconds));
        }
        response.status(HttpResponseStatus.OK);
    }

    /** The headers or trailers that stand for an HTTP status. */
    static HttpHeaders statusOf(int status, String message) {
        return new DefaultHttpHeaders().setInt("grpc-status", codeOf(status)).set("grpc-message", encode(message));
    }

    private static int codeOf(int status) {
        return switch (status) {
            case 413, 429, 431 -> 8; // RESOURCE_EXHAUSTED
            case 401 -> 16; // UNAUTHENTICATED
            case 403 -> 7; // PERMISSION_DENIED
            case 404, 501 -> 12; // UNIMPLEMENTED
            case 408, 504 -> 4; // DEADLINE_EXCEEDED
            case 500 -> 13; // INTERNAL
            case 502, 503 -> 14; // UNAVAILABLE
            case 409, 410 -> 10; // ABORTED
            default -> 3; // INVALID_ARGUMENT
        };
    }

    /** Escapes no more than gRPC asks for, since Node's client does not decode an escaped comma. */
    private static String encode(String message) {
        StringBuilder encoded = new StringBuilder();
        for (byte next : message.strip().getBytes(UTF_8)) {
            if (next < ' ' || next > '~' || next == '%') {
                encoded.append('%').append(HEX.toHexDigits(next));
            } else {
                encoded.append((char) next);
            }
        }
        return encoded.toString();
    }
}
