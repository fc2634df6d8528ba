package dev.sluice.internal.lifecycle;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.queue.FairnessKey;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.shedding.ConcurrencyLimiter;
import dev.sluice.internal.shedding.Slot;
import dev.sluice.internal.shedding.SlotResult;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;

/** A request's place at an upstream whose load is shed. It is held until the response begins, so a stream holds none. */
final class UpstreamSlot {

    private static final Set<Integer> DISTRESS = Set.of(502, 503, 504);

    private final RequestLifecycle lifecycle;
    private final Decider decider;
    private final String route;
    private final ConcurrencyLimiter limiter;
    private final TimeSource clock;
    private @Nullable Slot slot;

    private final Disposable.Swap timer = Disposables.swap();

    private long waitedNanos;

    UpstreamSlot(RequestLifecycle lifecycle, Decider decider, String route, ConcurrencyLimiter limiter) {
        this.lifecycle = lifecycle;
        this.decider = decider;
        this.route = route;
        this.limiter = limiter;
        this.clock = lifecycle.engine.clock;
    }

    /** Takes the place, at once or in the request's turn. It is empty if it did, and else gives the refusal. */
    Mono<Decision> take(Runnable ifShedInShadow) {
        slot = limiter.tryEnter(clock.micros());
        if (slot == null && limiter.settings().isShadow()) {
            slot = limiter.enterInShadow(clock.micros(), ifShedInShadow);
        }
        if (slot != null) {
            decider.conclude();
            return Mono.empty();
        }
        // The layers that the route has need not have asked who calls.
        return lifecycle
                .identify()
                .onErrorReturn(UncountableRequestException.class, Caller.ANONYMOUS)
                .flatMap(this::queue);
    }

    /** Waits without holding a thread. A request whose client leaves meanwhile counts as shed. */
    private Mono<Decision> queue(Caller caller) {
        RequestLoop loop = lifecycle.loop();
        long start = clock.nanos();
        return Mono.create(sink -> {
            Consumer<Boolean> endWait = goesOn -> {
                if (!timer.isDisposed()) {
                    timer.dispose();
                    waitedNanos = clock.nanos() - start;
                    if (goesOn && lifecycle.inbound.isConnected()) {
                        decider.conclude();
                        sink.success();
                    } else {
                        sink.success(shed(caller));
                    }
                }
            };
            // The turn comes under the limiter's lock, so it is handed to the loop.
            Slot waiting = limiter.queue(
                    FairnessKey.of(caller, lifecycle.inbound.request(), decider.policy()),
                    clock.micros(),
                    goesOn -> loop.execute(() -> endWait.accept(goesOn)));
            slot = waiting;
            timer.update(Mono.delay(limiter.settings().longestWait(), loop.timers())
                    .subscribe(due -> limiter.expire(waiting, clock.micros())));
            sink.onCancel(() -> loop.run(() -> endWait.accept(false)));
        });
    }

    private Decision shed(Caller caller) {
        leave(SlotResult.IRRELEVANT);
        DecisionEvent event = new DecisionEvent(
                route,
                Set.of(),
                lifecycle.inbound.request(),
                caller,
                List.of(),
                new Decision.Shed(),
                waitedNanos,
                null);
        lifecycle.refund();
        decider.report(event, true);
        return event.decision();
    }

    void answered(int status) {
        leave(DISTRESS.contains(status) ? SlotResult.FAILED : SlotResult.ANSWERED);
    }

    /** Gives the place up. Only the first call counts. A request that was not sent says nothing of the upstream. */
    void leave(SlotResult result) {
        if (slot != null) {
            limiter.leave(slot, lifecycle.inbound.wasSent() ? result : SlotResult.IRRELEVANT, clock.micros());
            slot = null;
        }
    }

    long waitedNanos() {
        return waitedNanos;
    }
}
