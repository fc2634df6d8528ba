package dev.sluice.internal.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.time.RequestLoop;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Reads a request's body for the limits that count by it, within a size, a deadline and the buffer budget. */
public record BodyReader(int largest, Duration deadline, ExchangeBuffers buffers) {

    public static final String DEFAULT_SIZE = "64KB";

    private static final Set<Charset> JSON_CHARSETS = Set.of(UTF_8, US_ASCII, ISO_8859_1);
    private static final Body EMPTY = path -> List.of();
    private static final Body UNSUPPORTED =
            Body.unreadable(415, "Send the body as JSON or as a form, in UTF-8 and not compressed.");

    /**
     * Hands the body to {@code reader}, and gives an exchange from which it can be read again.
     *
     * @param atTheEnd takes the step that frees the body, to run it when the request ends
     */
    public Mono<ServerWebExchange> read(
            ServerWebExchange exchange, RequestLoop loop, Consumer<Runnable> atTheEnd, Consumer<Body> reader) {
        HttpHeaders headers = exchange.getRequest().getHeaders();
        Body refused = refusedByItsHeaders(headers, largest);
        if (refused != null) {
            reader.accept(refused);
            return Mono.just(exchange);
        }
        Function<byte[], Body> parser = requireNonNull(parserFor(headers));
        // A ReadBody predicate has used the body up, and left a copy that Gateway puts back later.
        ServerHttpRequest cached =
                exchange.getAttribute(ServerWebExchangeUtils.CACHED_SERVER_HTTP_REQUEST_DECORATOR_ATTR);
        BodyBuffer buffer = new BodyBuffer(largest, buffers.reservation(exchange));
        atTheEnd.accept(buffer::close);
        return buffer.read(requireNonNullElse(cached, exchange.getRequest()).getBody(), deadline, loop)
                .then(Mono.fromSupplier(() -> {
                    UncountableRequestException failure = buffer.failure();
                    reader.accept(
                            failure != null
                                    ? Body.unreadable(failure)
                                    : buffer.size() == 0 ? EMPTY : parser.apply(buffer.bytes()));
                    return cached != null ? exchange : buffer.replayIn(exchange).build();
                }));
    }

    /** An unreadable body, if the headers already show that it is one; else null. */
    public static @Nullable Body refusedByItsHeaders(HttpHeaders headers, long largest) {
        if (parserFor(headers) == null) {
            return UNSUPPORTED;
        }
        return headers.getContentLength() > largest ? Body.unreadable(BodyBuffer.tooLarge(largest)) : null;
    }

    private static @Nullable Function<byte[], Body> parserFor(HttpHeaders headers) {
        List<String> types = headers.getOrEmpty(HttpHeaders.CONTENT_TYPE);
        if (types.isEmpty()
                && headers.getContentLength() <= 0
                && !headers.containsHeader(HttpHeaders.TRANSFER_ENCODING)) {
            return bytes -> EMPTY;
        }
        if (types.size() != 1
                || !headers.getOrEmpty(HttpHeaders.CONTENT_ENCODING).stream().allMatch("identity"::equalsIgnoreCase)) {
            return null;
        }
        Charset charset = FormBody.charsetOf(types.get(0));
        return charset == null ? null : parserFor(types.get(0), charset);
    }

    private static @Nullable Function<byte[], Body> parserFor(String label, Charset charset) {
        MediaType type = MediaType.parseMediaType(label);
        if (type.equalsTypeAndSubtype(MediaType.APPLICATION_FORM_URLENCODED)) {
            return bytes -> new FormBody(bytes, charset);
        }
        if (type.equalsTypeAndSubtype(MediaType.MULTIPART_FORM_DATA)) {
            return bytes -> new MultipartBody(bytes, label);
        }
        if (!JSON_CHARSETS.contains(charset)) {
            return null;
        }
        // That is how fetch() labels any string, unless it is told otherwise.
        if (type.equalsTypeAndSubtype(MediaType.TEXT_PLAIN)) {
            return bytes -> JsonBody.looksLikeOne(bytes) ? new JsonBody(bytes) : UNSUPPORTED;
        }
        return type.getSubtype().equals("json") || "json".equals(type.getSubtypeSuffix()) ? JsonBody::new : null;
    }
}
