package dev.sluice.internal.lifecycle;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.request.UncountableRequestException;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Counts the bytes of a response's body as they are sent, and has a long one take more of the limits that it outruns. */
public final class Download {

    /** The smallest step. A response up to this size is charged at its end alone. */
    private static final long MIN_STEP = 256 * 1024;

    /** A download that is about to have sent so many bytes. Its steps are an eighth of those, as far as it has more to send. */
    private record Sending(long bytes, long length) implements RequestOutcome.Progress {
        @Override
        public long costUnder(Cost cost) {
            return cost instanceof Cost.ResponseBytes ? bytes : 0;
        }

        @Override
        public long stepUnder(Cost cost) {
            return Math.min(Math.max(MIN_STEP, bytes / 8), length < 0 ? Long.MAX_VALUE : Math.max(1, length - bytes));
        }
    }

    private final RequestLifecycle lifecycle;
    private final AtomicLong sent = new AtomicLong();
    private volatile boolean isStopped;

    Download(RequestLifecycle lifecycle) {
        this.lifecycle = lifecycle;
    }

    /**
     * Passes a body on, and counts it if its bytes have a cost. It fails where a budget has no more room, since only that tells a client that it lacks the rest.
     *
     * @param length as announced, or -1
     */
    public static <T> Flux<T> counting(
            RequestLifecycle lifecycle, Flux<T> body, long length, ToLongFunction<T> sizeOf) {
        Download download = lifecycle.download();
        return download == null || download.isStopped ? body : download.count(body, length, sizeOf);
    }

    /** The refusal of a long response whose length is more than a budget had left; null if it may begin. It would only be broken off. */
    public @Nullable Decision refusalOf(long length, int status) {
        List<LimitStatus> tooSmall = length <= MIN_STEP || isStopped
                ? List.of()
                : lifecycle.statuses().stream()
                        .filter(limit -> limit.limit().cost() instanceof Cost.ResponseBytes
                                && limit.charge().quota().isBudget()
                                && limit.charge().quota().canRefuse()
                                && !limit.limit().refundOn().contains(status)
                                && limit.reading().settledBalance() < length)
                        .map(limit -> limit.of(limit.charge().withCost(length))
                                .heldFor(Math.max(1, limit.reading().resetMicros())))
                        .toList();
        return tooSmall.isEmpty() ? null : new Decision.Refused(tooSmall);
    }

    /** Counts nothing more, since what follows is not the upstream's. */
    public void stop() {
        isStopped = true;
    }

    private <T> Flux<T> count(Flux<T> body, long length, ToLongFunction<T> sizeOf) {
        return body.delayUntil(part -> {
                    long bytes = sent.get() + sizeOf.applyAsLong(part);
                    return bytes <= MIN_STEP
                            ? Mono.empty()
                            : lifecycle.loop().call(() -> makeRoom(new Sending(bytes, length)));
                })
                .doOnNext(part -> sent.addAndGet(sizeOf.applyAsLong(part)));
    }

    long sent() {
        return sent.get();
    }

    private Mono<Void> makeRoom(Sending sending) {
        // Nothing that is sent after the end would be charged.
        if (lifecycle.hasEnded()) {
            return cut();
        }
        Mono<Acquisition> refusal = lifecycle.increase(sending);
        return refusal == null
                ? Mono.empty()
                : lifecycle.await(refusal, refused -> refused).flatMap(refused -> cut());
    }

    private Mono<Void> cut() {
        return lifecycle
                .complete(EndReason.LIMIT)
                .then(Mono.error(new UncountableRequestException(429, "The download has used up a limit.")));
    }
}
