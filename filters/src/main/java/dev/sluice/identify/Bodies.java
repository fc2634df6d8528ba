package dev.sluice.identify;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.nio.charset.Charset;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.InvalidMediaTypeException;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Reads a request's body for the limits that count by it, within a size and a deadline. */
public final class Bodies {

    private static final Set<Charset> CHARSETS = Set.of(UTF_8, US_ASCII, ISO_8859_1);
    private static final Body UNSUPPORTED =
            Body.unreadable(415, "Send the body as JSON or as a URL-encoded form, in UTF-8 and not compressed.");

    private final int largest;
    private final Duration deadline;

    public Bodies(int largest, Duration deadline) {
        this.largest = largest;
        this.deadline = deadline;
    }

    /**
     * Hands the body to {@code reader}, and gives an exchange from which it can be read again.
     *
     * @param end when to let go of what is still unread
     */
    @SuppressWarnings("FutureReturnValueIgnored")
    public Mono<ServerWebExchange> read(ServerWebExchange exchange, CompletableFuture<?> end, Consumer<Body> reader) {
        HttpHeaders headers = exchange.getRequest().getHeaders();
        Function<byte[], Body> parser = parserFor(headers);
        if (parser == null || headers.getContentLength() > largest) {
            reader.accept(parser == null ? UNSUPPORTED : Body.tooLarge(largest));
            return Mono.just(exchange);
        }
        // A ReadBody predicate has used the body up, and left a copy that Gateway puts back later.
        ServerHttpRequest cached =
                exchange.getAttribute(ServerWebExchangeUtils.CACHED_SERVER_HTTP_REQUEST_DECORATOR_ATTR);
        BodyPeek peek = new BodyPeek(largest, parser);
        end.thenRun(peek::cancel);
        return peek.read(requireNonNullElse(cached, exchange.getRequest()).getBody(), deadline)
                .doOnNext(reader)
                .thenReturn(cached != null ? exchange : replaying(peek, exchange));
    }

    private static @Nullable Function<byte[], Body> parserFor(HttpHeaders headers) {
        List<String> types = headers.getOrEmpty(HttpHeaders.CONTENT_TYPE);
        if (types.isEmpty()
                && headers.getContentLength() <= 0
                && !headers.containsHeader(HttpHeaders.TRANSFER_ENCODING)) {
            return bytes -> path -> List.of();
        }
        if (types.size() != 1
                || !headers.getOrEmpty(HttpHeaders.CONTENT_ENCODING).stream().allMatch("identity"::equalsIgnoreCase)) {
            return null;
        }
        try {
            MediaType type = MediaType.parseMediaType(types.get(0));
            Charset charset = requireNonNullElse(type.getCharset(), UTF_8);
            if (type.equalsTypeAndSubtype(MediaType.APPLICATION_FORM_URLENCODED) && CHARSETS.contains(charset)) {
                return bytes -> new FormBody(new String(bytes, charset), charset);
            }
            boolean json = type.getSubtype().equals("json") || "json".equals(type.getSubtypeSuffix());
            return json && CHARSETS.contains(charset) ? JsonBody::new : null;
        } catch (InvalidMediaTypeException e) {
            return null;
        }
    }

    private static ServerWebExchange replaying(BodyPeek peek, ServerWebExchange exchange) {
        return exchange.mutate()
                .request(new ServerHttpRequestDecorator(exchange.getRequest()) {
                    @Override
                    public Flux<DataBuffer> getBody() {
                        return Flux.defer(peek::replay)
                                .filter(bytes -> bytes.length > 0)
                                .map(exchange.getResponse().bufferFactory()::wrap);
                    }
                })
                .build();
    }
}
