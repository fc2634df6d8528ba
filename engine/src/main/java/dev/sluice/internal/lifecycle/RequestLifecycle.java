package dev.sluice.internal.lifecycle;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.Permit;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.shedding.ConcurrencyLimiter;
import dev.sluice.internal.shedding.SlotResult;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;

/**
 * Owns one request from its head to its end: its decisions, its permit, its usage and its place at the upstream.
 *
 * <p>It lives on the request's loop. The methods that report an event may be called from any thread, and the others only on
 * the loop. It ends exactly once. If a call to the store is under way then, settling waits for the answer, since that may
 * hold a slot or a reserve.
 */
public final class RequestLifecycle {

    public static final String NO_POLICY = "The gateway has no policy yet.";

    private static final Mono<Decision> UNAVAILABLE = Mono.just(new Decision.Unavailable(NO_POLICY, List.of()));

    final Engine engine;
    final Inbound inbound;
    RequestOutcome.@Nullable Response response;

    @Nullable
    EndReason reason;

    private final RequestLoop loop;
    private final Permit permit;
    private final long startNanos;
    private final List<Mono<?>> afterClient = new ArrayList<>(0);
    private volatile @Nullable Decider decider;
    private @Nullable UpstreamSlot slot;
    private volatile @Nullable UsageTracker usage;
    private volatile @Nullable Download download;
    private volatile boolean settlesAtTheEnd;

    private final Disposable.Swap outliving = Disposables.swap();
    private boolean hasClientLeft;

    private long admittedNanos;
    private long bodyBytes;
    private boolean isBodyWhole;
    private boolean isRefused;
    private boolean hasFailed;
    private boolean isReported;
    private int storeCalls;

    public RequestLifecycle(Engine engine, Inbound inbound, RequestLoop loop) {
        this.engine = engine;
        this.inbound = inbound;
        this.loop = loop;
        this.permit = new Permit(loop);
        this.startNanos = engine.clock.nanos();
    }

    public RequestLoop loop() {
        return loop;
    }

    /** The decisions' policy and results; null while the gateway has no policy. The first call fixes the policy. */
    public @Nullable Decider decider() {
        Policy policy = decider == null ? engine.policy() : null;
        if (policy != null) {
            decider = new Decider(this, policy);
        }
        return decider;
    }

    /** Where the request stands with each limit that it has met. It may be asked from any thread. */
    public List<LimitStatus> statuses() {
        return decider == null ? List.of() : decider.statuses;
    }

    /** The charges that it has been granted. */
    public List<LimitStatus> taken() {
        return permit.taken();
    }

    /** Decides under a chain of limits. */
    public Mono<Decision> decide(String route, LimitChain chain, boolean routeSheds) {
        Decider known = decider();
        return known == null ? UNAVAILABLE : new Attempt(known, route, chain, routeSheds && slot == null).decide();
    }

    /** Goes on with an admitted request once it has had its turn in any leaky bucket's queue. */
    public <T> Mono<T> inTurn(Decision.Admitted admitted, Supplier<Mono<T>> goOn) {
        long delay = admitted.delayMicros();
        admittedNanos = engine.clock.nanos() + 1000 * delay;
        if (delay == 0) {
            return goOn.get();
        }
        inbound.waits();
        return Mono.delay(Duration.of(delay, ChronoUnit.MICROS), loop.timers()).then(Mono.defer(goOn));
    }

    /** Takes a place at the upstream, unless the request has one. It is empty if it may go on. */
    public Mono<Decision> enter(String route, ConcurrencyLimiter limiter, Runnable ifShedInShadow) {
        Decider known = decider();
        if (slot != null || known == null) {
            return slot != null ? Mono.empty() : UNAVAILABLE;
        }
        slot = new UpstreamSlot(this, known, route, limiter);
        return slot.take(ifShedInShadow);
    }

    /** Who is calling, whether or not a limit has asked. It fails with an {@link UncountableRequestException}. */
    public Mono<Caller> identify() {
        Decider known = decider();
        return known == null
                ? Mono.error(new UncountableRequestException(503, NO_POLICY))
                : known.caller().equals(Caller.ANONYMOUS) ? known.identify() : Mono.just(known.caller());
    }

    /** Brings the answer of a store back to the request, which keeps what it holds even if nobody waits for it any more. */
    <T, R> Mono<R> await(Mono<T> answer, Function<T, @Nullable R> keep) {
        return Mono.create(sink -> loop.run(() -> {
            storeCalls++;
            loop.resume(answer)
                    .mapNotNull(keep)
                    .doOnTerminate(() -> {
                        if (--storeCalls == 0 && reason != null) {
                            settle(reason);
                        }
                    })
                    .subscribe(sink::success, sink::error, sink::success);
        }));
    }

    void hold(Acquisition acquisition, DecisionEvent event) {
        if (acquisition instanceof Acquisition.Granted granted) {
            permit.add(granted);
            settlesAtTheEnd = permit.has(RequestOutcome::awaitsTheEnd);
        }
        isRefused = !(event.decision() instanceof Decision.Admitted);
        if (download == null
                && settlesAtTheEnd
                && permit.has(charge -> charge.limit().cost() instanceof Cost.ResponseBytes)) {
            download = new Download(this);
        }
        if (!isRefused && RequestOutcome.isMetered(event.charges())) {
            UsageTracker tracker = requireNonNullElseGet(usage, () -> new UsageTracker(this));
            usage = tracker;
            tracker.add(event);
        }
    }

    void refund() {
        isRefused = true;
        permit.refund();
    }

    @Nullable
    Mono<Acquisition> increase(RequestOutcome.Progress soFar) {
        return reason != null ? null : permit.increase(soFar, requireNonNull(decider)::acquireMore);
    }

    /** What reads the response's body; null unless a cost is in that. */
    public @Nullable UsageTracker usage() {
        return usage;
    }

    /** What counts the response's bytes; null unless those have a cost. */
    public @Nullable Download download() {
        return download;
    }

    /** Whether a charge is settled at the end, so that the end of the response has to wait for {@link #complete}. */
    public boolean settlesAtTheEnd() {
        return settlesAtTheEnd;
    }

    public boolean countsRequestBytes() {
        return permit.has(charge -> charge.limit().cost() instanceof Cost.RequestBytes);
    }

    /** Reports how much of the request's body has been read. */
    public void bodyRead(long bytes, boolean isWhole) {
        loop.run(() -> {
            bodyBytes = Math.max(bodyBytes, bytes);
            isBodyWhole |= isWhole;
        });
    }

    /**
     * Reports the response's head. The result completes when the store has what the head settles, so that a client's next request finds its
     * refund on any replica. If no charge can change, the result is complete at once. Waiting for the loop would send the head and the body in two writes.
     */
    public Mono<Void> responding(boolean hasBody) {
        Runnable report = () -> {
            noteResponse();
            if (!hasBody || isRefused || hasFailed) {
                end(hasFailed ? EndReason.ERROR : EndReason.COMPLETED);
            }
        };
        if (permit.canChange()) {
            return loop.call(() -> {
                report.run();
                return permit.written();
            });
        }
        loop.run(report);
        return Mono.empty();
    }

    /** Reports that the response is about to be complete. The result completes when the store has the true costs. */
    public Mono<Void> complete(EndReason how) {
        return loop.call(() -> {
            noteResponse();
            end(how);
            return permit.written();
        });
    }

    /** Reports that the response is complete. */
    public void completed() {
        loop.run(this::noteResponse);
        end(EndReason.COMPLETED);
    }

    /** Settles what the response's head tells. Sluice's own refusal earns no refund, or guessing keys would be free. */
    void noteResponse() {
        if (response == null && reason == null) {
            response = inbound.response();
            if (slot != null) {
                slot.answered(response.status());
            }
            RequestOutcome.Response head = response;
            permit.forEachOpen(charge -> {
                if (!isRefused && RequestOutcome.lacksCostOf(charge, head)) {
                    engine.listeners.forEach(listener -> listener.costIsMissing(charge.limit()));
                }
            });
            permit.settle(new RequestOutcome(isRefused ? null : response, null, null));
        }
    }

    /** Whether an answer of the upstream can pause one of its counters. */
    public boolean mayPause() {
        return permit.mayPause();
    }

    /** Reports the upstream's answer to one attempt. The result completes when the store has any pause that it starts. */
    public Mono<Void> upstreamAnswered(RequestOutcome.Response answer) {
        return loop.call(() -> permit.pause(answer, engine.limiter.adjuster(loop), engine.clock.now()));
    }

    /** Reports a failure before the response. The request ends with the head of the error that it is answered with. */
    public void failed(boolean isClientsFault) {
        loop.run(() -> {
            hasFailed = true;
            Optional.ofNullable(download).ifPresent(Download::stop);
            if (slot != null) {
                slot.leave(isClientsFault ? SlotResult.IRRELEVANT : SlotResult.FAILED);
            }
        });
    }

    /** Keeps the request running after its client has left, until this work has ended. The work starts only then. */
    public void outliveClient(Mono<?> work) {
        afterClient.add(work);
    }

    /** Reports that the client has left. */
    public void clientLeft() {
        loop.run(() -> {
            if (reason == null && !hasClientLeft) {
                hasClientLeft = true;
                engine.outlivingClients.add(this);
                outliving.update(loop.resume(Mono.when(afterClient))
                        .doOnTerminate(() -> end(EndReason.CLIENT_LEFT))
                        .subscribe());
            }
        });
    }

    /** Ends the request. Only the first call counts. */
    public void end(EndReason why) {
        loop.run(() -> {
            boolean isDue = reason == null && storeCalls == 0;
            EndReason ending =
                    requireNonNullElse(reason, hasClientLeft && !why.isAbort() ? EndReason.CLIENT_LEFT : why);
            reason = ending;
            // A request that has ended may still be writing its last part.
            if (why.isAbort()) {
                inbound.cancel();
            }
            if (isDue) {
                settle(ending);
            } else if (decider != null && decider.waiter != null) {
                decider.waiter.cancel();
            }
        });
    }

    public boolean hasEnded() {
        return reason != null;
    }

    private void settle(EndReason ending) {
        long now = engine.clock.nanos();
        UsageTracker tracker = usage;
        boolean completed = ending == EndReason.COMPLETED || ending == EndReason.LIMIT;
        long micros = admittedNanos == 0 ? 0 : Math.max(0, now - admittedNanos) / 1000;
        permit.settle(new RequestOutcome(
                isRefused ? null : response,
                new RequestOutcome.End(
                        completed, micros, bodyBytes, isBodyWhole, download == null ? 0 : download.sent()),
                tracker == null ? null : tracker.usage()));
        if (engine.queues.waiting() > 0) {
            permit.whenWritten(engine.queues::wake);
        }
        if (isReported) {
            return;
        }
        isReported = true;
        if (slot != null) {
            slot.leave(SlotResult.ABANDONED);
        }
        if (decider != null) {
            decider.finish(ending == EndReason.COMPLETED);
        }
        RequestSummary summary = new RequestSummary(
                ending,
                response != null && response.clientIsThere() ? response.status() : 0,
                decider == null ? List.of() : decider.events,
                decider == null ? "" : decider.policy().version(),
                permit.billed(),
                tracker == null ? null : tracker.summary(),
                now - startNanos,
                slot == null ? 0 : slot.waitedNanos());
        inbound.ended(summary);
        engine.report(summary);
        if (hasClientLeft) {
            outliving.dispose();
            engine.outlivingClients.remove(this);
        }
    }
}
