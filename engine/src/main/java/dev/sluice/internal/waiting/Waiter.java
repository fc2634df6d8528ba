package dev.sluice.internal.waiting;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Marker;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.queue.FairnessKey;
import dev.sluice.internal.time.RequestLoop;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/**
 * Acquires one request's charges where it may have to wait. It holds none of them meanwhile, and each attempt is all or nothing.
 * Behind a queue, the request first only checks its charges, so that another limit can refuse it at once. It lives on the request's loop.
 */
public final class Waiter {
    private static final Acquisition STOPPING =
            new Acquisition.Failed("The gateway is shutting down. This request spent no quota.");
    private static final long MIN_RETRY_AFTER = CounterState.IN_FLIGHT_WAIT;

    /** How long a request has waited, and for which limit last. */
    public record Wait(Limit limit, long nanos) {}

    /** The answer to the plan that was tried last. {@code waited} is null if there was no wait. */
    public record Result(
            Plan plan, Acquisition acquisition, @Nullable Wait waited) {}

    private final WaitQueues queues;
    private final RequestLoop loop;
    private final FairnessKey key;
    private final Supplier<Plan> planner;
    private final Function<List<Charge>, Mono<Acquisition>> store;
    private final long start;

    /** Its number among all that have waited, which it keeps from queue to queue. */
    private final long arrival;

    /** The counters at whose queue's head it has been. It does not queue for them again unless they refuse it. */
    private final Set<Counter> wasAtTheHead = new HashSet<>(2);

    private final Disposable.Swap timer = Disposables.swap();
    private Plan plan;
    private UnaryOperator<List<Charge>> part = UnaryOperator.identity();
    private Sinks.One<Acquisition> answer = Sinks.one();
    private @Nullable QueueEntry entry;
    private @Nullable Limit waitedFor;
    private boolean isAsking;
    private boolean isCancelled;
    private Runnable whenItWaits = () -> {};

    /**
     * Begins a request's wait.
     *
     * @param planner plans the request again, under the rules of that moment
     * @param store acquires charges, as a rate limiter does
     */
    public Waiter(
            WaitQueues queues,
            RequestLoop loop,
            Plan plan,
            FairnessKey key,
            Supplier<Plan> planner,
            Function<List<Charge>, Mono<Acquisition>> store) {
        this.queues = queues;
        this.loop = loop;
        this.plan = plan;
        this.key = key;
        this.planner = planner;
        this.store = store;
        this.start = queues.now();
        this.arrival = queues.arrivals.incrementAndGet();
    }

    /** Whether a request with this plan needs a waiter. A request that is turned away anyway waits for nothing. */
    public static boolean isNeededFor(Plan plan) {
        boolean mayWait = Pacing.comesFirst(plan.charges());
        for (Charge charge : plan.charges()) {
            mayWait |= charge.limit().waits();
        }
        return mayWait && plan.mayAdmit();
    }

    /** Sets what runs each time that the request begins to wait. */
    public Waiter whenItWaits(Runnable listener) {
        whenItWaits = listener;
        return this;
    }

    /** Gives the answer on the loop. It must not be cancelled other than by {@link #cancel}. */
    public Mono<Result> acquire() {
        Mono<Acquisition> acquisition = !Pacing.comesFirst(plan.charges())
                ? acquire(UnaryOperator.identity())
                : acquire(Pacing::first)
                        .flatMap(first -> first instanceof Acquisition.Granted granted
                                ? afterTheDelay(Pacing.of(granted))
                                : Mono.just(first));
        return acquisition.map(last ->
                new Result(plan, last, waitedFor == null ? null : new Wait(waitedFor, 1000 * (queues.now() - start))));
    }

    /** Ends the wait with a refusal. If the store is being asked, its answer is waited for. */
    public void cancel() {
        isCancelled = true;
        if (entry == null && !isAsking) {
            answer.tryEmitEmpty();
        }
        giveUp(entry);
    }

    /** A request that leaves during the delay has used up its turn in the bucket, since later ones have their times already. */
    private Mono<Acquisition> afterTheDelay(Pacing pacing) {
        Mono<Acquisition> rest =
                Mono.defer(() -> acquire(Pacing::rest)).flatMap(last -> pacing.join(plan.charges(), last));
        if (pacing.delayMicros() == 0) {
            return rest;
        }
        LimitStatus slowest = pacing.slowest();
        waitedFor = slowest.limit();
        whenItWaits.run();
        Sinks.One<Acquisition> delay = Sinks.one();
        answer = delay;
        timer.update(loop.timers()
                .schedule(
                        () -> delay.tryEmitValue(pacing.granted()),
                        isCancelled ? 0 : pacing.delayMicros(),
                        TimeUnit.MICROSECONDS));
        return delay.asMono()
                .filter(due -> !isCancelled)
                .flatMap(due -> rest)
                .defaultIfEmpty(new Acquisition.Denied(List.of(slowest.heldFor(MIN_RETRY_AFTER))));
    }

    private Mono<Acquisition> acquire(UnaryOperator<List<Charge>> ofThePlan) {
        part = ofThePlan;
        answer = Sinks.one();
        Mono<Acquisition> last = answer.asMono();
        ask();
        return last;
    }

    private void askAtTheHead(QueueEntry own) {
        if (own.equals(entry)) {
            wasAtTheHead.add(own.charge.counter());
            try {
                plan = planner.get();
                ask();
            } catch (RuntimeException unexpected) {
                fail(unexpected);
            }
        }
    }

    private void ask() {
        List<Charge> charges = part.apply(plan.charges());
        List<Charge> mayWait = charges.stream()
                .filter(charge -> charge.limit().waits() && charge.cost() > 0)
                .toList();
        Counter queuedFor = mayWait.stream()
                .map(Charge::counter)
                .filter(counter -> queues.has(counter) && !wasAtTheHead.contains(counter))
                .findFirst()
                .orElse(null);
        Stream<Charge> turns = mayWait.stream()
                .filter(charge -> !queues.holdsTheTurnOf(charge.counter()))
                .map(charge -> Marker.TURN.beside(charge).check());
        isAsking = true;
        store.apply(Stream.concat(charges.stream().map(charge -> queuedFor == null ? charge : charge.check()), turns)
                        .toList())
                .subscribe(
                        acquisition -> {
                            isAsking = false;
                            if (acquisition instanceof Acquisition.Failed) {
                                notAsked(acquisition);
                            } else if (acquisition instanceof Acquisition.Granted && queuedFor == null) {
                                finish(acquisition);
                            } else {
                                notGranted(withTheirCosts(acquisition.statuses()), queuedFor);
                            }
                        },
                        this::fail);
    }

    /** A request that is waiting anyway also waits for the store to come back. */
    private void notAsked(Acquisition failure) {
        QueueEntry own = entry;
        if (own == null
                || isCancelled
                || timeLeft(own.charge.limit()) <= 0
                || !queues.putBack(own, queues.latestOf(own), WaitQueue.UNKNOWN)) {
            finish(failure);
        }
    }

    /** Frees the queue, which would otherwise wait for this answer for ever. */
    private void fail(Throwable unexpected) {
        isAsking = false;
        leave(null);
        answer.tryEmitError(unexpected);
    }

    /** The statuses of a check, as if the charges had been asked for. */
    private List<LimitStatus> withTheirCosts(List<LimitStatus> statuses) {
        return statuses.stream()
                .map(status -> status.of(chargeOn(status.charge().counter(), status.charge())))
                .toList();
    }

    private Charge chargeOn(Counter counter, Charge otherwise) {
        return plan.charges().stream()
                .filter(charge -> charge.counter().equals(counter))
                .findAny()
                .orElse(otherwise);
    }

    private void notGranted(List<LimitStatus> statuses, @Nullable Counter queuedFor) {
        List<LimitStatus> refusals =
                statuses.stream().filter(LimitStatus::refuses).toList();
        if (!refusals.stream().allMatch(refusal -> refusal.mayBeOverWithin(timeLeft(refusal.limit())))) {
            finish(new Acquisition.Denied(statuses));
            return;
        }
        Optional<LimitStatus> longest = refusals.stream()
                .max(Comparator.comparingLong(
                        refusal -> refusal.knowsItsWait() ? refusal.reading().waitMicros() : 0));
        Counter counter =
                longest.map(refusal -> Marker.counterOf(refusal.charge())).orElseGet(() -> requireNonNull(queuedFor));
        LimitStatus own = statuses.stream()
                .filter(status -> status.charge().counter().equals(counter))
                .findAny()
                .or(() -> longest)
                .orElse(null);
        if (own == null) {
            // The limit has failed open, so there is nothing to wait for.
            wasAtTheHead.add(counter);
            ask();
            return;
        }
        LimitStatus status = own.of(chargeOn(counter, own.charge()));
        long knownWait = longest.map(
                        refusal -> refusal.knowsItsWait() ? refusal.reading().waitMicros() : WaitQueue.UNKNOWN)
                .orElse(0L);
        if (isCancelled || !waitFor(status, knownWait)) {
            refuse(status);
        }
    }

    /** Takes or keeps a place in the queue for a status's counter. False if it gets none. */
    private boolean waitFor(LimitStatus status, long knownWait) {
        if (entry != null && entry.charge.counter().equals(status.charge().counter())) {
            return queues.putBack(entry, status, knownWait);
        }
        leave(null);
        long left = timeLeft(status.limit());
        QueueEntry own = new QueueEntry(status.charge(), key, arrival, loop, this::askAtTheHead, this::giveUp);
        if (!queues.join(own, status, knownWait, left)) {
            return false;
        }
        entry = own;
        waitedFor = status.limit();
        whenItWaits.run();
        // A request whose room comes in its last moment still gets to ask.
        timer.update(loop.timers().schedule(() -> giveUp(own), left + WaitQueue.POLL, TimeUnit.MICROSECONDS));
        return true;
    }

    private void giveUp(@Nullable QueueEntry own) {
        if (own != null && own.equals(entry) && !isAsking) {
            refuse(queues.latestOf(own));
        }
    }

    private void refuse(LimitStatus status) {
        finish(queues.isRunning() ? new Acquisition.Denied(List.of(status.heldFor(MIN_RETRY_AFTER))) : STOPPING);
    }

    private void finish(Acquisition acquisition) {
        leave(acquisition instanceof Acquisition.Granted ? acquisition.statuses() : null);
        answer.tryEmitValue(acquisition);
    }

    /** Gives up its place. It takes the statuses if it has been admitted. */
    private void leave(@Nullable List<LimitStatus> admitted) {
        QueueEntry own = entry;
        entry = null;
        timer.update(Disposables.disposed());
        if (own != null) {
            queues.leave(
                    own,
                    admitted == null
                            ? null
                            : admitted.stream()
                                    .filter(status -> status.charge().counter().equals(own.charge.counter()))
                                    .mapToLong(status -> status.reading().remaining())
                                    .findAny()
                                    .orElse(0));
        }
    }

    private long timeLeft(Limit limit) {
        return start + limit.waitMicros() - queues.now();
    }
}
