package dev.sluice.internal.identity;

import dev.sluice.internal.overload.BufferBudget;
import dev.sluice.internal.request.UncountableRequestException;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferFactory;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/**
 * Reads the start of a body without using it up, within a size and the buffer budget. Even one that could not be read
 * whole can still be sent on, as a shadow limit needs. Buffers are copied and released at once, so none can leak.
 */
public final class BodyBuffer extends BaseSubscriber<DataBuffer> {

    private final int largest;
    private final BufferBudget.Reservation room;
    private final Sinks.Many<byte[]> rest = Sinks.many().unicast().onBackpressureBuffer();
    private final Sinks.Empty<Void> stopped = Sinks.empty();
    private @Nullable ByteArrayOutputStream reading = new ByteArrayOutputStream();
    private byte[] start = {};
    private @Nullable UncountableRequestException failure;

    public BodyBuffer(int largest, BufferBudget.Reservation room) {
        this.largest = largest;
        this.room = room;
    }

    /** Reads the body. It completes when it has all of it, or knows that it will not. */
    public Mono<Void> read(Flux<DataBuffer> body) {
        body.subscribe(this);
        return stopped.asMono();
    }

    /** The same, with a deadline. */
    public Mono<Void> read(Flux<DataBuffer> body, Duration deadline) {
        return read(body)
                .timeout(
                        deadline,
                        Mono.fromRunnable(
                                () -> stop(new UncountableRequestException(408, "The body did not arrive in time."))));
    }

    /** Why it does not have the whole body; null if it does. */
    public synchronized @Nullable UncountableRequestException failure() {
        return failure;
    }

    /** The body, as far as it was read. */
    public synchronized byte[] bytes() {
        return start;
    }

    /** The whole body, byte for byte. What was not read yet is read only as fast as it is taken, and only once. */
    public Flux<DataBuffer> replay(DataBufferFactory buffers) {
        return Flux.defer(() -> failure() == null
                        ? Flux.just(bytes())
                        : Flux.just(bytes())
                                .concatWith(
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
        start = new byte[0];
        room.close();
    }

    /** Lets go of what was read, and reads no more. */
    public void close() {
        cancel();
        release();
    }

    static UncountableRequestException tooLarge(long largest) {
        return new UncountableRequestException(413, "The body is larger than " + largest + " bytes.");
    }

    @Override
    protected void hookOnSubscribe(Subscription subscription) {
        request(1);
    }

    @Override
    protected synchronized void hookOnNext(DataBuffer buffer) {
        byte[] bytes = drain(buffer);
        if (reading == null) {
            rest.tryEmitNext(bytes);
            return;
        }
        reading.writeBytes(bytes);
        // An array that grows by doubling takes up to twice its content, as does a large one in the collector's
        // regions.
        if (reading.size() > largest) {
            stop(tooLarge(largest));
        } else if (!room.resize(2L * reading.size())) {
            stop(ExchangeBuffers.noRoom(room));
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

    private void stop(@Nullable UncountableRequestException why) {
        synchronized (this) {
            if (reading == null) {
                return;
            }
            start = reading.toByteArray();
            reading = null;
            failure = why;
        }
        stopped.tryEmitEmpty();
    }
}
