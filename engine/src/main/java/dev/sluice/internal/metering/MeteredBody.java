package dev.sluice.internal.metering;

import static java.util.Objects.requireNonNull;

import java.io.ByteArrayOutputStream;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Passes a response's body on while a {@link ResponseScanner} reads it. Between two events it may wait for more of a
 * budget, or end with an error. It holds nothing else back, except for an unfinished event that may have to be left out.
 */
public final class MeteredBody {

    /** What the last event of a stream that is cut off says. */
    public record StreamError(String code, String detail) {}

    private static final int MAX_HELD_BYTES = 16 * 1024;

    private final ResponseScanner scanner;
    private final boolean hidesUsage;
    private final Supplier<@Nullable Mono<StreamError>> afterOutput;
    private final ByteArrayOutputStream held = new ByteArrayOutputStream(0);
    private boolean isPartlySent;
    private @Nullable Mono<StreamError> step;
    private boolean isCut;

    /**
     * Takes what is told of each event with output. That may give a step to take before the next event, which is empty if
     * the stream may go on.
     */
    public MeteredBody(ResponseScanner scanner, boolean hidesUsage, Supplier<@Nullable Mono<StreamError>> afterOutput) {
        this.scanner = scanner;
        this.hidesUsage = hidesUsage;
        this.afterOutput = afterOutput;
    }

    public Flux<byte[]> of(Flux<byte[]> body) {
        return body.concatMap(part -> pass(part, 0))
                .takeUntil(part -> isCut)
                .concatWith(Mono.fromSupplier(() -> held.size() == 0 ? null : held.toByteArray()));
    }

    private Publisher<byte[]> pass(byte[] part, int from) {
        ByteArrayOutputStream passed = new ByteArrayOutputStream(part.length - from + held.size());
        int eventStart = from;
        int at = from;
        for (; at < part.length && !(step != null && scanner.startsAnEvent(part[at])); at++) {
            if (scanner.accept(part[at])) {
                endEvent(part, eventStart, at + 1, passed);
                eventStart = at + 1;
            }
        }
        if (hidesUsage
                && !isPartlySent
                && scanner.mayBeOnlyUsage()
                && held.size() + at - eventStart <= MAX_HELD_BYTES) {
            held.write(part, eventStart, at - eventStart);
        } else {
            isPartlySent |= !scanner.isBetweenEvents();
            send(part, eventStart, at, passed);
        }
        Mono<byte[]> first = Mono.just(passed.toByteArray());
        return at == part.length ? first : first.concatWith(afterTheStep(part, at));
    }

    private void endEvent(byte[] part, int from, int to, ByteArrayOutputStream passed) {
        if (hidesUsage && !isPartlySent && scanner.wasOnlyUsage()) {
            held.reset();
        } else {
            send(part, from, to, passed);
        }
        isPartlySent = false;
        step = scanner.hadOutput() ? afterOutput.get() : null;
    }

    private void send(byte[] part, int from, int to, ByteArrayOutputStream passed) {
        if (held.size() > 0) {
            passed.writeBytes(held.toByteArray());
            held.reset();
        }
        passed.write(part, from, to - from);
    }

    private Flux<byte[]> afterTheStep(byte[] part, int from) {
        Mono<StreamError> due = requireNonNull(step);
        step = null;
        return due.map(error -> {
                    isCut = true;
                    return scanner.errorEvent(error.code(), error.detail());
                })
                .flux()
                .switchIfEmpty(Flux.defer(() -> pass(part, from)));
    }
}
