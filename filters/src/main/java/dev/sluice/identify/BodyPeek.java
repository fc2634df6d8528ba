package dev.sluice.identify;

import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.function.Function;
import org.reactivestreams.Subscription;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/**
 * Reads the start of a body without using it up. Even one that is too large or too slow to look at can still be sent
 * on whole, as a shadow limit needs. Buffers are copied and released at once, so none can leak.
 */
final class BodyPeek extends BaseSubscriber<DataBuffer> {

    private final int largest;
    private final Function<byte[], Body> parse;
    private final ByteArrayOutputStream start = new ByteArrayOutputStream();
    private final Sinks.Many<byte[]> rest = Sinks.many().unicast().onBackpressureBuffer();
    private final Sinks.One<Body> outcome = Sinks.one();
    private boolean peeking = true;
    private boolean whole;

    BodyPeek(int largest, Function<byte[], Body> parse) {
        this.parse = parse;
        this.largest = largest;
    }

    /** Never fails: a body that could not be read says why when it is asked for a field. */
    Mono<Body> read(Flux<DataBuffer> body, Duration deadline) {
        body.subscribe(this);
        return outcome.asMono().timeout(deadline, Mono.defer(() -> {
            stop(Body.unreadable(408, "The body did not arrive in time."));
            return outcome.asMono();
        }));
    }

    /** The whole body, byte for byte. The part that was not peeked at is read only as fast as it is taken. */
    synchronized Flux<byte[]> replay() {
        Flux<byte[]> seen = Flux.just(start.toByteArray());
        return whole
                ? seen
                : seen.concatWith(rest.asFlux().doOnRequest(this::request).doOnCancel(this::cancel));
    }

    @Override
    protected void hookOnSubscribe(Subscription subscription) {
        request(1);
    }

    @Override
    protected synchronized void hookOnNext(DataBuffer buffer) {
        byte[] bytes = new byte[buffer.readableByteCount()];
        buffer.read(bytes);
        DataBufferUtils.release(buffer);
        if (!peeking) {
            rest.tryEmitNext(bytes);
            return;
        }
        start.writeBytes(bytes);
        if (start.size() > largest) {
            stop(Body.tooLarge(largest));
        } else {
            request(1);
        }
    }

    @Override
    protected synchronized void hookOnComplete() {
        whole = peeking;
        rest.tryEmitComplete();
        if (whole) {
            stop(parse.apply(start.toByteArray()));
        }
    }

    @Override
    protected synchronized void hookOnError(Throwable error) {
        rest.tryEmitError(error);
        stop(Body.unreadable(400, "The body could not be read."));
    }

    private synchronized void stop(Body body) {
        if (peeking) {
            peeking = false;
            outcome.tryEmitValue(body);
        }
    }
}
