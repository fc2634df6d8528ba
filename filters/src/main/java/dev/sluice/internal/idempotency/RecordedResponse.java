package dev.sluice.internal.idempotency;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.body.BodyBuffer;
import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.internal.gateway.Attempts;
import dev.sluice.internal.gateway.ExchangeAdapter;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Holds a response back until it is on record. That happens whether or not the client is still there. */
final class RecordedResponse extends ServerHttpResponseDecorator {
    private final ServerWebExchange exchange;
    private final IdempotencyLock lock;
    private final long largest;
    private final BufferBudget.Reservation reservation;
    private final Sinks.Empty<Void> recorded = Sinks.empty();

    RecordedResponse(
            ServerWebExchange exchange, IdempotencyLock lock, long largest, BufferBudget.Reservation reservation) {
        super(exchange.getResponse());
        this.exchange = exchange;
        this.lock = lock;
        this.largest = largest;
        this.reservation = reservation;
    }

    Mono<Void> whenRecorded() {
        return recorded.asMono();
    }

    /**
     * Holds the body back until it is recorded. The first part is the whole body, or as much as shows that it cannot be
     * kept; the rest then streams.
     */
    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
        AtomicLong size = new AtomicLong();
        AtomicBoolean streams = new AtomicBoolean();
        return super.writeWith(Flux.from(body)
                .map(BodyBuffer::drain)
                .bufferUntil(bytes -> {
                    streams.set(streams.get()
                            || size.addAndGet(bytes.length) > largest
                            || !reservation.resize(2 * size.get()));
                    return streams.get();
                })
                .map(BodyBuffer::join)
                .defaultIfEmpty(new byte[0])
                .concatMap(part -> record(streams.get() ? null : part)
                        .doOnTerminate(reservation::close)
                        .thenReturn(part))
                .filter(part -> part.length > 0)
                .map(bufferFactory()::wrap)
                .doOnDiscard(DataBuffer.class, BodyBuffer::release));
    }

    /** A stream of events is not held back, and so not kept. */
    @Override
    public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
        return record(null).then(Mono.defer(() -> super.writeAndFlushWith(body)));
    }

    @Override
    public Mono<Void> setComplete() {
        return record(new byte[0]).then(Mono.defer(super::setComplete));
    }

    /**
     * Records the response. Nothing has run if the gateway answered by itself, or if the upstream refused the caller
     * outright.
     */
    Mono<Void> record(byte @Nullable [] body) {
        return Mono.defer(() -> {
            if (lock.isSettled()) {
                return Mono.empty();
            }
            int status = requireNonNullElse(getStatusCode(), HttpStatus.OK).value();
            boolean turnedAway = status == 429
                    || status == 401
                    || (status == 503 && getHeaders().containsHeader(HttpHeaders.RETRY_AFTER));
            Mono<Void> outcome = turnedAway || !ExchangeAdapter.of(exchange).wasSent()
                    ? notRunThisTime()
                    : lock.answered(status, getHeaders(), body);
            // The body goes on first, so that its usage is charged even if its client has left.
            return outcome.doAfterTerminate(recorded::tryEmitEmpty);
        });
    }

    Mono<Void> recordFailure(Throwable error) {
        return !ExchangeAdapter.of(exchange).wasSent() || Attempts.failedBeforeSending(error)
                ? notRunThisTime()
                : lock.endedWithoutAnAnswer();
    }

    /**
     * Ends a request whose last attempt did not run. An earlier attempt of Gateway's own Retry may have run all the
     * same.
     */
    private Mono<Void> notRunThisTime() {
        return Attempts.of(exchange).count() > 1 ? lock.endedWithoutAnAnswer() : lock.release();
    }
}
