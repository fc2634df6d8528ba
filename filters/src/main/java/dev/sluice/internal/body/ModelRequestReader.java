package dev.sluice.internal.body;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.metering.Apis;
import dev.sluice.internal.metering.ModelRequest;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.time.RequestLoop;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Consumer;
import java.util.zip.GZIPInputStream;
import java.util.zip.InflaterInputStream;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Buffers the body of a request to a model and reads it, within a size, a deadline and the buffer budget. */
public final class ModelRequestReader {

    private static final int MAX_SIZE = 32 * 1024 * 1024;
    private static final Duration DEADLINE = Duration.ofMinutes(5);
    private static final Set<String> INFLATED = Set.of("gzip", "x-gzip", "deflate");

    /** The statuses of a body that is too large, or has found no room. */
    private static final Set<Integer> NOT_KEPT = Set.of(413, 429, 503);

    /** What was read, and an exchange from which the body can be read once more. */
    public record Read(ModelRequest request, ServerWebExchange exchange) {}

    private final ExchangeBuffers buffers;
    private final int largest;

    public ModelRequestReader(ExchangeBuffers buffers) {
        this.buffers = buffers;
        Apis.prepare();
        this.largest = (int) Math.min(MAX_SIZE, buffers.budget().largestShare());
    }

    /** Hands over what lets go of the body. A compressed body goes on uncompressed. */
    public Mono<Read> read(
            ServerWebExchange exchange, RequestPath path, RequestLoop loop, Consumer<Runnable> atTheEnd) {
        String encoding = String.join(",", exchange.getRequest().getHeaders().getOrEmpty(HttpHeaders.CONTENT_ENCODING))
                .toLowerCase(Locale.ROOT);
        return buffer(BodyBuffer.takeBodyOf(exchange), exchange, loop, atTheEnd).flatMap(body -> {
            if (encoding.isEmpty() || encoding.equals("identity")) {
                return scan(body, exchange, path, loop);
            }
            if (body.failure() != null || !INFLATED.contains(encoding)) {
                return Mono.just(new Read(
                        body.failure() == null ? ModelRequest.encoded(path, body.size()) : failed(body),
                        body.replayIn(exchange).build()));
            }
            return buffer(inflated(body.parts(), encoding), exchange, loop, atTheEnd)
                    .transform(loop::resume)
                    .flatMap(plain -> {
                        if (plain.failure() != null) {
                            plain.close();
                            return whyNotInflated(body, plain, encoding)
                                    .transform(loop::resume)
                                    .map(why -> new Read(
                                            why, body.replayIn(exchange).build()));
                        }
                        body.close();
                        return scan(plain, uncompressed(exchange, plain.size()), path, loop);
                    });
        });
    }

    private Mono<BodyBuffer> buffer(
            Flux<DataBuffer> content, ServerWebExchange exchange, RequestLoop loop, Consumer<Runnable> atTheEnd) {
        // Of a body that is declared too large, only the start is needed.
        int maxSize = exchange.getRequest().getHeaders().getContentLength() > largest
                ? BodyBuffer.MAX_BYTES_ON_THE_LOOP
                : largest;
        BodyBuffer body = BodyBuffer.toReplay(exchange, maxSize, buffers.reservation(exchange));
        atTheEnd.accept(body::close);
        return body.read(content, DEADLINE, loop).thenReturn(body);
    }

    /** An upload that cannot be kept whole, and is no prompt, goes on with what its start tells. */
    private Mono<Read> scan(BodyBuffer body, ServerWebExchange exchange, RequestPath path, RequestLoop loop) {
        List<byte[]> parts = body.parts();
        UncountableRequestException failure = body.failure();
        boolean isReadable = failure == null
                || (NOT_KEPT.contains(failure.status())
                        && (!ModelRequest.looksLikeJson(parts) || Apis.isAlwaysFree(path)));
        return body.scan(
                () -> new Read(
                        isReadable ? ModelRequest.read(path, parts, failure == null) : failed(body),
                        body.replayIn(exchange).build()),
                loop);
    }

    /** A body that could never be kept beside its compressed form is too large, and its client is not told to try again. */
    private Mono<ModelRequest> whyNotInflated(BodyBuffer compressed, BodyBuffer plain, String encoding) {
        long room = Math.min(largest, buffers.budget().largestShare() - compressed.size());
        return inflated(compressed.parts(), encoding)
                .scan(0L, (size, part) -> size + part.readableByteCount())
                .any(size -> size > room)
                .onErrorReturn(false)
                .map(isTooLarge -> isTooLarge ? ModelRequest.failed(BodyBuffer.tooLarge(room)) : failed(plain));
    }

    private ModelRequest failed(BodyBuffer body) {
        UncountableRequestException why = requireNonNull(body.failure());
        return ModelRequest.failed(
                why.status() == HttpStatus.CONTENT_TOO_LARGE.value() ? BodyBuffer.tooLarge(largest) : why);
    }

    private static Flux<DataBuffer> inflated(List<byte[]> parts, String encoding) {
        return DataBufferUtils.readInputStream(
                        () -> {
                            InputStream compressed = new SequenceInputStream(Collections.enumeration(parts.stream()
                                    .map(ByteArrayInputStream::new)
                                    .toList()));
                            return encoding.equals("deflate")
                                    ? new InflaterInputStream(compressed)
                                    : new GZIPInputStream(compressed, BodyBuffer.MAX_BYTES_ON_THE_LOOP);
                        },
                        DefaultDataBufferFactory.sharedInstance,
                        BodyBuffer.MAX_BYTES_ON_THE_LOOP)
                .subscribeOn(Schedulers.boundedElastic());
    }

    private static ServerWebExchange uncompressed(ServerWebExchange exchange, long size) {
        return exchange.mutate()
                .request(request -> request.headers(headers -> {
                    headers.remove(HttpHeaders.CONTENT_ENCODING);
                    headers.remove(HttpHeaders.TRANSFER_ENCODING);
                    headers.setContentLength(size);
                }))
                .build();
    }
}
