package dev.sluice.internal.lifecycle;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToLongFunction;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Finds the last moment at which a client cannot yet tell that it has the whole response. */
public final class ResponseEnd {
    private ResponseEnd() {}

    /** The same body, which runs a step before its last part or, if its length is -1, before it completes. */
    public static <T> Flux<T> before(Flux<T> body, long length, ToLongFunction<T> sizeOf, Mono<Void> step) {
        AtomicLong unsent = new AtomicLong(length);
        Flux<T> held = length < 0
                ? body
                : body.delayUntil(part -> unsent.addAndGet(-sizeOf.applyAsLong(part)) == 0 ? step : Mono.empty());
        return held.concatWith(step.then(Mono.empty()));
    }
}
