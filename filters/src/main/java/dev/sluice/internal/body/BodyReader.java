package dev.sluice.internal.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.internal.metering.ModelRequest;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.time.RequestLoop;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.util.unit.DataSize;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Reads a request's body for the limits that look into it, within a deadline and the buffer budget.
 *
 * @param maxSize null for the defaults. JSON is scanned in constant memory, so then only the budget bounds that
 * @param isHeadOnly whether the gateway decides for another proxy, which keeps the body
 */
public record BodyReader(@Nullable DataSize maxSize, Duration deadline, ExchangeBuffers buffers, boolean isHeadOnly) {

    public static final DataSize LARGEST_FORM = DataSize.ofKilobytes(64);

    private static final Set<Charset> JSON_CHARSETS = Set.of(UTF_8, US_ASCII, ISO_8859_1);
    private static final String SEND_JSON_OR_A_FORM =
            "Send the body as JSON or as a form, in UTF-8 and not compressed.";
    private static final Body EMPTY = path -> List.of();

    /** A body that is not JSON has no calls of tools. */
    private static final Body OF_ANOTHER_KIND = path -> {
        throw new UncountableRequestException(415, SEND_JSON_OR_A_FORM);
    };

    private enum Kind {
        NONE,
        JSON,
        /** That is how fetch() labels any string, unless it is told otherwise. */
        TEXT,
        FORM,
        MULTIPART,
        /** JSON that a server may read, and Sluice cannot. */
        ENCODED_JSON,
        OTHER;

        boolean isScanned() {
            return this == JSON || this == TEXT;
        }
    }

    /** What was read, and an exchange from which the body can be read once more. */
    public record Read(Body body, ServerWebExchange exchange) {}

    /**
     * Reads fields, by the names that a policy has for them.
     *
     * @param atTheEnd takes the step that frees the body, to run it when the request ends
     */
    public Mono<Read> read(
            ServerWebExchange exchange, Set<String> fields, RequestLoop loop, Consumer<Runnable> atTheEnd) {
        HttpHeaders headers = exchange.getRequest().getHeaders();
        Kind kind = kindOf(headers);
        int largest = (int) Math.min(
                Integer.MAX_VALUE,
                maxSize != null
                        ? maxSize.toBytes()
                        : kind.isScanned()
                                ? BodyBuffer.largestToReplay(exchange, buffers.budget())
                                : LARGEST_FORM.toBytes());
        Body known = isHeadOnly ? new OfHeaders(headers) : refusedByItsHeaders(headers, kind, largest);
        if (known != null) {
            return Mono.just(new Read(known, exchange));
        }
        BufferBudget.Reservation room = buffers.reservation(exchange);
        BodyBuffer buffer =
                kind.isScanned() ? BodyBuffer.toReplay(exchange, largest, room) : new BodyBuffer(largest, room);
        atTheEnd.accept(buffer::close);
        return buffer.read(BodyBuffer.takeBodyOf(exchange), deadline, loop)
                .then(Mono.defer(() -> buffer.scan(
                        () -> new Read(
                                parse(buffer, kind, headers, fields),
                                buffer.replayIn(exchange).build()),
                        loop)));
    }

    /** An unreadable body, if the headers already show that it is one under the default sizes and any budget; else null. */
    public static @Nullable Body refusedByItsHeaders(HttpHeaders headers) {
        Kind kind = kindOf(headers);
        return refusedByItsHeaders(headers, kind, kind.isScanned() ? Long.MAX_VALUE : LARGEST_FORM.toBytes());
    }

    private static @Nullable Body refusedByItsHeaders(HttpHeaders headers, Kind kind, long largest) {
        if (kind == Kind.OTHER || kind == Kind.ENCODED_JSON) {
            return kind == Kind.OTHER ? OF_ANOTHER_KIND : Body.unreadable(415, SEND_JSON_OR_A_FORM);
        }

        return headers.getContentLength() > largest ? unreadable(kind, BodyBuffer.tooLarge(largest)) : null;
    }

    private static Body parse(BodyBuffer buffer, Kind kind, HttpHeaders headers, Set<String> fields) {
        UncountableRequestException failure = buffer.failure();
        if (failure != null || buffer.size() == 0 || kind == Kind.NONE) {
            return failure == null ? EMPTY : unreadable(kind, failure);
        }
        String label = requireNonNull(headers.getFirst(HttpHeaders.CONTENT_TYPE));
        if (!kind.isScanned()) {
            return kind == Kind.FORM
                    ? new FormBody(buffer.bytes(), requireNonNull(FormBody.charsetOf(label)))
                    : new MultipartBody(buffer.bytes(), label);
        }
        JsonBody json = new JsonBody(buffer.parts(), fields);
        return kind == Kind.JSON || json.isClear() || ModelRequest.looksLikeJson(buffer.parts())
                ? json
                : OF_ANOTHER_KIND;
    }

    /** A form has no calls of tools, whether or not it can be read. */
    private static Body unreadable(Kind kind, UncountableRequestException why) {
        return kind.isScanned()
                ? Body.unreadable(why)
                : path -> {
                    throw why;
                };
    }

    private static Kind kindOf(HttpHeaders headers) {
        List<String> labels = headers.getOrEmpty(HttpHeaders.CONTENT_TYPE);
        if (labels.isEmpty()
                && headers.getContentLength() <= 0
                && !headers.containsHeader(HttpHeaders.TRANSFER_ENCODING)) {
            return Kind.NONE;
        }
        Charset charset = labels.size() == 1 ? FormBody.charsetOf(labels.get(0)) : null;
        Kind kind = charset == null ? Kind.OTHER : kindOf(MediaType.parseMediaType(labels.get(0)), charset);
        if (!headers.getOrEmpty(HttpHeaders.CONTENT_ENCODING).stream().allMatch("identity"::equalsIgnoreCase)) {
            kind = kind.isScanned() ? Kind.ENCODED_JSON : Kind.OTHER;
        }
        // Some servers take a body for JSON if its label has that type anywhere in it, or if it has no label.
        boolean mayBeJson = labels.isEmpty()
                || labels.stream()
                        .anyMatch(label -> label.toLowerCase(Locale.ROOT).contains(MediaType.APPLICATION_JSON_VALUE));
        return mayBeJson && !kind.isScanned() ? Kind.ENCODED_JSON : kind;
    }

    private static Kind kindOf(MediaType type, Charset charset) {
        if (type.equalsTypeAndSubtype(MediaType.APPLICATION_FORM_URLENCODED)) {
            return Kind.FORM;
        }
        if (type.equalsTypeAndSubtype(MediaType.MULTIPART_FORM_DATA)) {
            return Kind.MULTIPART;
        }
        if (!JSON_CHARSETS.contains(charset)) {
            return Kind.OTHER;
        }
        if (type.equalsTypeAndSubtype(MediaType.TEXT_PLAIN)) {
            return Kind.TEXT;
        }
        return type.getSubtype().equals("json") || "json".equals(type.getSubtypeSuffix()) ? Kind.JSON : Kind.OTHER;
    }

    /** A body that another proxy keeps. */
    private record OfHeaders(HttpHeaders headers) implements Body {
        @Override
        public List<String> values(String path) {
            return UNREAD.values(path);
        }

        @Override
        public ToolCalls toolCalls() {
            return ToolCalls.ofHeaders(headers);
        }
    }
}
