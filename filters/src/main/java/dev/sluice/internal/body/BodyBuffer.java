package dev.sluice.internal.body;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.time.RequestLoop;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferFactory;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

/**
 * Reads the start of a body without using it up, within a size and the buffer budget. Even one that could not be read
 * whole can still be sent on, as a shadow limit needs. Buffers are copied and released at once, so none can leak.
 */
public final class BodyBuffer extends BaseSubscriber<DataBuffer> {

    /** The size below which parts are joined, so that a body in tiny chunks takes no more memory than any other. */
    private static final int SMALL_PART = 2048;

    /** The largest body that is scanned on its event loop, which takes about half a millisecond. */
    static final int MAX_BYTES_ON_THE_LOOP = 64 * 1024;

    private final int largest;
    private final BufferBudget.Reservation reservation;
    private final Sinks.Many<byte[]> rest = Sinks.many().unicast().onBackpressureBuffer();
    private final Sinks.Empty<Void> stopped = Sinks.empty();
    private final boolean inParts;
    private final Deque<byte[]> parts = new ArrayDeque<>();
    private long size;
    private boolean isReading = true;
    private @Nullable UncountableRequestException failure;

    public BodyBuffer(int largest, BufferBudget.Reservation reservation) {
        this(largest, reservation, false);
    }

    private BodyBuffer(int largest, BufferBudget.Reservation reservation, boolean inParts) {
        this.largest = largest;
        this.reservation = reservation;
        this.inParts = inParts;
    }

    /** One for a large body, which takes half the room: it stays in parts, and each is let go of as it is replayed. */
    public static BodyBuffer inParts(int largest, BufferBudget.Reservation reservation) {
        return new BodyBuffer(largest, reservation, true);
    }

    /** One for an exchange's body. It is in parts unless Gateway keeps the body for Retry, which will ask for it more than once. */
    static BodyBuffer toReplay(ServerWebExchange exchange, int largest, BufferBudget.Reservation reservation) {
        return new BodyBuffer(largest, reservation, !isKeptByGateway(exchange));
    }

    /** The most for which one of those can ever have room. */
    static long largestToReplay(ServerWebExchange exchange, BufferBudget budget) {
        return budget.largestShare() / (isKeptByGateway(exchange) ? 2 : 1);
    }

    static boolean isKeptByGateway(ServerWebExchange exchange) {
        return exchange.getAttribute(ServerWebExchangeUtils.CACHED_REQUEST_BODY_ATTR) != null;
    }

    /** Runs a scan of the body, away from the event loop if that is large. */
    <T> Mono<T> scan(Supplier<T> scan, RequestLoop loop) {
        Mono<T> result = Mono.fromSupplier(scan);
        return size() <= MAX_BYTES_ON_THE_LOOP
                ? result
                : result.subscribeOn(Schedulers.boundedElastic()).transform(loop::resume);
    }

    /** Whether a request's headers announce a body. Netty marks one of HTTP/2 as chunked if it has no length. */
    public static boolean hasBody(ServerHttpRequest request) {
        return request.getHeaders().getContentLength() > 0
                || request.getHeaders().containsHeader(HttpHeaders.TRANSFER_ENCODING);
    }

    /** A request's body, for whoever will replay it. A ReadBody predicate may have used it up, and left a copy. */
    public static Flux<DataBuffer> takeBodyOf(ServerWebExchange exchange) {
        ServerHttpRequest cached = (ServerHttpRequest)
                exchange.getAttributes().remove(ServerWebExchangeUtils.CACHED_SERVER_HTTP_REQUEST_DECORATOR_ATTR);
        return requireNonNullElse(cached, exchange.getRequest()).getBody();
    }

    /** Reads the body. It completes when it has all of it, or knows that it will not. */
    public Mono<Void> read(Flux<DataBuffer> body) {
        body.subscribe(this);
        return stopped.asMono();
    }

    /** The same, with a deadline. */
    public Mono<Void> read(Flux<DataBuffer> body, Duration deadline, RequestLoop loop) {
        return read(body)
                .timeout(
                        deadline,
                        Mono.fromRunnable(
                                () -> stop(new UncountableRequestException(408, "The body did not arrive in time."))),
                        loop.timers());
    }

    /** Why it does not have the whole body; null if it does. */
    public synchronized @Nullable UncountableRequestException failure() {
        return failure;
    }

    /** The body, as far as it was read. */
    public synchronized byte[] bytes() {
        return parts.size() == 1 ? parts.element() : join(parts);
    }

    public synchronized List<byte[]> parts() {
        return List.copyOf(parts);
    }

    public synchronized long size() {
        return size;
    }

    /** The whole body, byte for byte. What was not read yet is read only as fast as it is taken, and only once. */
    public Flux<DataBuffer> replay(DataBufferFactory buffers) {
        return Flux.defer(() -> failure() == null
                        ? start()
                        : start().concatWith(
                                        rest.asFlux().doOnRequest(this::request).doOnCancel(this::cancel)))
                .filter(bytes -> bytes.length > 0)
                .map(buffers::wrap);
    }

    /** The exchange with that as its body. */
    public ServerWebExchange.Builder replayIn(ServerWebExchange exchange) {
        return exchange.mutate().request(new ServerHttpRequestDecorator(exchange.getRequest()) {
            @Override
            public Flux<DataBuffer> getBody() {
                return replay(exchange.getResponse().bufferFactory());
            }
        });
    }

    /** Lets go of what was read. A replay that is under way goes on. */
    public synchronized void release() {
        parts.clear();
        reservation.close();
    }

    /** Lets go of what was read, and reads no more. */
    public void close() {
        cancel();
        release();
    }

    public static UncountableRequestException tooLarge(long largest) {
        return new UncountableRequestException(413, "The body is larger than " + largest + " bytes.");
    }

    @Override
    protected void hookOnSubscribe(Subscription subscription) {
        request(1);
    }

    @Override
    protected synchronized void hookOnNext(DataBuffer buffer) {
        byte[] bytes = drain(buffer);
        if (!isReading) {
            rest.tryEmitNext(bytes);
            return;
        }
        size += bytes.length;
        parts.add(
                !parts.isEmpty() && parts.getLast().length < SMALL_PART
                        ? join(List.of(parts.removeLast(), bytes))
                        : bytes);
        // Joining the parts takes as much again.
        if (size > largest) {
            stop(tooLarge(largest));
        } else if (!reservation.resize(inParts ? size : 2 * size)) {
            stop(ExchangeBuffers.overBudget(reservation));
        } else {
            request(1);
        }
    }

    @Override
    protected synchronized void hookOnComplete() {
        rest.tryEmitComplete();
        stop(null);
    }

    @Override
    protected synchronized void hookOnError(Throwable error) {
        rest.tryEmitError(error);
        stop(
                error instanceof UncountableRequestException why
                        ? why
                        : new UncountableRequestException("The body could not be read."));
    }

    /** Copies a buffer's bytes, and releases it. */
    public static byte[] drain(DataBuffer buffer) {
        byte[] bytes = new byte[buffer.readableByteCount()];
        buffer.read(bytes);
        DataBufferUtils.release(buffer);
        return bytes;
    }

    public static byte[] join(Collection<byte[]> parts) {
        ByteBuffer joined =
                ByteBuffer.allocate(parts.stream().mapToInt(part -> part.length).sum());
        parts.forEach(joined::put);
        return joined.array();
    }

    private Flux<byte[]> start() {
        return !inParts
                ? Flux.just(bytes())
                : Flux.generate(sink -> takePart().ifPresentOrElse(sink::next, sink::complete));
    }

    private synchronized Optional<byte[]> takePart() {
        Optional<byte[]> part = Optional.ofNullable(parts.poll());
        size -= part.map(bytes -> bytes.length).orElse(0);
        reservation.resize(size);
        return part;
    }

    void stop(@Nullable UncountableRequestException why) {
        synchronized (this) {
            if (!isReading) {
                return;
            }
            if (!inParts) {
                byte[] whole = join(parts);
                parts.clear();
                parts.add(whole);
            }
            isReading = false;
            failure = why;
        }
        stopped.tryEmitEmpty();
    }

    /** Stands in for {@code DataBufferUtils::release}, which compiles to a class that Spring Boot 4.1 lacks. */
    public static void release(DataBuffer buffer) {
        DataBufferUtils.release(buffer);
    }
}
