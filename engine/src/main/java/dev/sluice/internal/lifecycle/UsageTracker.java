package dev.sluice.internal.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.metering.MeteredBody;
import dev.sluice.internal.metering.ResponseScanner;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Prices;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Reads what a request has used from its response's body, and has a stream take more of the budgets that it outruns. */
public final class UsageTracker {

    /** How long the usage is waited for after an answer's end, if its client leaves. */
    private static final Duration DRAIN_TIMEOUT = Duration.ofSeconds(2);

    private final RequestLifecycle lifecycle;
    private final ResponseScanner scanner = new ResponseScanner();
    private ModelCall call = ModelCall.FREE;
    private Caller caller = Caller.ANONYMOUS;
    private @Nullable RequestPath path;
    private volatile @Nullable CompletableFuture<?> drained;

    private boolean isWhole;
    private boolean isCut;

    UsageTracker(RequestLifecycle lifecycle) {
        this.lifecycle = lifecycle;
        lifecycle.outliveClient(drained());
    }

    void add(DecisionEvent admission) {
        for (Charge charge : admission.charges()) {
            if (charge.limit().cost() instanceof Cost.ResponseJson json) {
                scanner.want(json.path());
            } else if (charge.limit().cost() instanceof Cost.PerToken && !countsTokens()) {
                call = admission.request().modelCall();
                caller = admission.caller();
                path = admission.request().path();
            }
        }
    }

    public boolean countsTokens() {
        return !call.isFree();
    }

    /**
     * Passes a body on while reading it.
     *
     * @param length as announced, or -1. Only a body of unknown length can be changed or cut
     * @param hidesUsage whether the report of usage was asked for by the gateway, and not by the client
     * @param explain words the refusal that ends a stream
     */
    public Flux<byte[]> read(
            Flux<byte[]> body, long length, boolean hidesUsage, Function<Decision, MeteredBody.StreamError> explain) {

        if (path != null) {
            scanner.begin(path, lifecycle.inbound.response().headers());
        }
        RequestLoop loop = lifecycle.loop();
        Flux<byte[]> scanned = new MeteredBody(
                        scanner, hidesUsage && length < 0, () -> length < 0 ? increase(explain) : null)
                .of(body.publishOn(Schedulers.fromExecutor(loop::run), 1).doOnNext(part -> lifecycle.noteResponse()));
        Flux<byte[]> passed = ResponseEnd.before(
                        Download.counting(lifecycle, scanned, length, part -> part.length),
                        length,
                        part -> part.length,
                        loop.call(() -> {
                            isWhole = !isCut;
                            return lifecycle.complete(isCut ? EndReason.LIMIT : EndReason.COMPLETED);
                        }))
                .publish(1)
                .refCount();
        return passed.doOnNext(part -> {
            // Many clients leave as soon as an answer has finished. A second subscriber reads on to its usage.
            if (drained == null && scanner.awaitsUsage()) {
                drained = passed.take(DRAIN_TIMEOUT, loop.timers())
                        .onErrorComplete()
                        .then()
                        .toFuture();
            }
        });
    }

    /** Completes at once, unless the answer is over and its usage is still to come. */
    public Mono<Void> drained() {
        return Mono.defer(() -> {
            CompletableFuture<?> reading = drained;
            return reading == null
                    ? Mono.empty()
                    : Mono.fromFuture(reading, true).then();
        });
    }

    /** Takes more of the budgets that the stream has outrun. It is empty if it got that, and null if it has outrun none. */
    private @Nullable Mono<MeteredBody.StreamError> increase(Function<Decision, MeteredBody.StreamError> explain) {
        Mono<Acquisition> refusal = lifecycle.increase(usage());
        return refusal == null
                ? null
                : lifecycle.await(refusal, refused -> {
                    isCut = true;
                    return explain.apply(
                            refused instanceof Acquisition.Failed failed
                                    ? new Decision.Unavailable(failed.why(), List.of())
                                    : new Decision.Refused(refused.statuses()));
                });
    }

    RequestOutcome.Usage usage() {
        return new RequestOutcome.Usage(call, tokens(), scanner.numbers(), isWhole);
    }

    RequestSummary.@Nullable Tokens summary() {
        return countsTokens()
                ? new RequestSummary.Tokens(
                        caller,
                        prices(),
                        usage(),
                        !scanner.isExact() && !TokenUsage.NONE.equals(tokens()),
                        scanner.doubts())
                : null;
    }

    /**
     * The tokens so far; null if they are unknown, in which case the reserve stays charged. An error costs nothing, nor does a
     * request that never left. A request that is broken off pays for what it caused.
     */
    private @Nullable TokenUsage tokens() {
        Delivery delivery = countsTokens() ? lifecycle.inbound.delivery() : Delivery.NOT_SERVED;
        if (delivery == Delivery.UNANSWERED) {
            return inTheDearerTier(TokenUsage.of(call.inputTokens(), 0));
        }
        if (delivery == Delivery.NOT_SERVED || (scanner.hasError() && scanner.tellsNothing())) {
            return TokenUsage.NONE;
        }
        boolean isUnknown =
                scanner.tellsNothing() && call.outputCap() != 0 && (isWhole || lifecycle.reason == EndReason.COMPLETED);
        TokenUsage reported = scanner.tokens(call.inputTokens());
        TokenUsage tokens = scanner.isExact() ? reported : inTheDearerTier(reported);
        // A response may name the call's own model in other words than the price list has.
        return isUnknown ? null : call.otherModels().isEmpty() ? tokens.ofOneModel() : tokens;
    }

    /** An estimate in the tier that was asked for, if the response has named none and that is dearer than the standard one. */
    private TokenUsage inTheDearerTier(TokenUsage estimate) {
        Prices prices = prices();
        if (prices == null || call.tiers().isEmpty() || !estimate.tiers().isEmpty()) {
            return estimate;
        }
        TokenUsage asked = new TokenUsage(estimate.passes(), call.tiers());
        return prices.of(call.model(), asked) > prices.of(call.model(), estimate) ? asked : estimate;
    }

    private @Nullable Prices prices() {
        return requireNonNull(lifecycle.decider()).policy().platform().prices();
    }
}
