package dev.sluice.internal.lifecycle;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.shedding.Gate;
import dev.sluice.internal.shedding.Party;
import dev.sluice.internal.shedding.Result;
import dev.sluice.internal.shedding.Ticket;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/** A request's place at an upstream whose load is shed. It is held until the response begins, so a stream holds none. */
final class UpstreamSlot {

    private static final Set<Integer> DISTRESS = Set.of(502, 503, 504);

    private final RequestLifecycle lifecycle;
    private final Decider decider;
    private final String route;
    private final Gate gate;
    private final TimeSource clock;
    private @Nullable Ticket ticket;

    /** Ends the wait; null unless the request is waiting. */
    private @Nullable Disposable timer;

    private long waitedNanos;

    UpstreamSlot(RequestLifecycle lifecycle, Decider decider, String route, Gate gate) {
        this.lifecycle = lifecycle;
        this.decider = decider;
        this.route = route;
        this.gate = gate;
        this.clock = lifecycle.engine.clock;
    }

    /** Takes the place, at once or in the request's turn. It is empty if it did, and else gives the refusal. */
    Mono<Decision> take(Runnable ifShedInShadow) {
        ticket = gate.tryEnter(clock.micros());
        if (ticket == null && gate.settings().isShadow()) {
            ticket = gate.enterInShadow(clock.micros(), ifShedInShadow);
        }
        if (ticket != null) {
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
                if (timer != null) {
                    timer.dispose();
                    timer = null;
                    waitedNanos = clock.nanos() - start;
                    if (goesOn && lifecycle.inbound.isConnected()) {
                        decider.conclude();
                        sink.success();
                    } else {
                        sink.success(shed(caller));
                    }
                }
            };
            // The turn comes under the gate's lock, so it is never taken at once.
            Ticket waiting =
                    gate.queue(partyOf(caller), clock.micros(), goesOn -> loop.execute(() -> endWait.accept(goesOn)));
            ticket = waiting;
            timer = Mono.delay(gate.settings().longestWait(), loop.timers())
                    .subscribe(due -> gate.expire(waiting, clock.micros()));
            sink.onCancel(() -> loop.run(() -> endWait.accept(false)));
        });
    }

    private Decision shed(Caller caller) {
        leave(Result.IRRELEVANT);
        DecisionEvent event = new DecisionEvent(
                route, Set.of(), lifecycle.inbound.request(), caller, List.of(), new Decision.Shed(), waitedNanos);
        lifecycle.refund();
        decider.report(event, true);
        return event.decision();
    }

    void answered(int status) {
        leave(DISTRESS.contains(status) ? Result.FAILED : Result.ANSWERED);
    }

    /** Gives the place up. Only the first call counts. A request that was not sent says nothing of the upstream. */
    void leave(Result result) {
        if (ticket != null) {
            gate.leave(ticket, lifecycle.inbound.wasSent() ? result : Result.IRRELEVANT, clock.micros());
            ticket = null;
        }
    }

    long waitedNanos() {
        return waitedNanos;
    }

    private Party partyOf(Caller caller) {
        String name = caller.tenant() != null
                ? "tenant " + caller.tenant()
                : caller.user() != null
                        ? "user " + caller.user()
                        : lifecycle.inbound.request().address().network();
        return new Party(decider.policy().platform().rankOf(caller.plan()), name);
    }
}
