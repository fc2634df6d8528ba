package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.time.RequestLoop;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * The charges that a request has been granted. It keeps in-flight slots and reserves leased, and settles each true cost when that is
 * known. It is used on the request's loop only.
 */
public final class Permit {

    /** Two renewals can be lost before a lease ends. */
    private static final Duration RENEWAL_INTERVAL = Quota.LEASE.dividedBy(3).minusMillis(500);

    private final RequestLoop loop;
    private final List<Acquisition.Granted> grants = new ArrayList<>(1);

    /** The charges that can still change. */
    private final List<CounterReservation> reservations = new ArrayList<>(0);

    private @Nullable Disposable renewals;

    // These two may be read from any thread.
    private volatile boolean canChange;
    private volatile boolean mayPause;

    public Permit(RequestLoop loop) {
        this.loop = loop;
    }

    /** Takes over what was granted. Slots and reserves are held from now until an outcome settles them. */
    public void add(Acquisition.Granted granted) {
        grants.add(granted);
        reserve(granted, true);
        for (LimitStatus status : granted.statuses()) {
            if (!status.limit().pauseOn().isEmpty()) {
                mayPause = true;
            }
        }
        if (renewals == null && canChange && reservations.stream().anyMatch(CounterReservation::isLeased)) {
            long nanos = RENEWAL_INTERVAL.toNanos();
            renewals = loop.timers()
                    .schedulePeriodically(
                            () -> reservations.forEach(CounterReservation::renew), nanos, nanos, TimeUnit.NANOSECONDS);
        }
    }

    private void reserve(Acquisition.Granted granted, boolean mayChange) {
        for (LimitStatus status : granted.taken()) {
            if (RequestOutcome.canChange(status.charge()) == mayChange) {
                reservations.add(new CounterReservation(status, granted.adjuster(), nanos()));
                canChange = true;
            }
        }
    }

    public boolean canChange() {
        return canChange;
    }

    /** Whether one of the charges that can still change is of this kind. */
    public boolean has(Predicate<Charge> kind) {
        for (CounterReservation reservation : reservations) {
            if (kind.test(reservation.charge())) {
                return true;
            }
        }
        return false;
    }

    /** Tells of each charge that can still change. */
    public void forEachOpen(Consumer<Charge> listener) {
        reservations.forEach(reservation -> listener.accept(reservation.charge()));
    }

    /** Settles what is known so far. A cost that is read from the response's body stays as it is until that has been read. */
    public void settle(RequestOutcome outcome) {
        if (outcome.end() != null) {
            stopRenewing();
        }
        for (CounterReservation reservation : reservations) {
            reservation.settle(outcome, nanos());
        }
    }

    /** Takes more of each budget that a stream has outrun. It gives the first refusal, or null if nothing has to be asked. */
    public @Nullable Mono<Acquisition> increase(
            RequestOutcome.Progress soFar, Function<Charge, Mono<Acquisition>> acquire) {
        List<Mono<Acquisition>> increases = reservations.stream()
                .map(reservation -> reservation.increase(soFar, acquire))
                .filter(Objects::nonNull)
                .toList();
        return increases.isEmpty() ? null : Flux.concat(increases).next();
    }

    public List<LimitStatus> taken() {
        List<LimitStatus> taken = new ArrayList<>();
        grants.forEach(granted -> taken.addAll(granted.taken()));
        return taken;
    }

    public boolean mayPause() {
        return mayPause;
    }

    /** Pauses the counters whose limits pause on an answer's status. */
    public Mono<Void> pause(RequestOutcome.Response answer, Adjuster adjuster, Instant now) {
        return Flux.fromIterable(taken())
                .filter(status -> status.limit().pauseOn().contains(answer.status()))
                .flatMap(status -> adjuster.adjust(Operation.Adjust.pausing(status.charge(), answer, now)))
                .then();
    }

    /** Gives back all that has been granted so far. */
    public void refund() {
        stopRenewing();
        grants.forEach(granted -> reserve(granted, false));
        grants.clear();
        reservations.forEach(CounterReservation::refund);
    }

    /** What the request has cost each monthly counter so far. */
    public List<SettledCharge> billed() {
        List<SettledCharge> billed = new ArrayList<>(0);
        for (LimitStatus status : taken()) {
            if (status.charge().quota().isOnTheBill() && !RequestOutcome.canChange(status.charge())) {
                billed.add(new SettledCharge(status.charge(), status.charge().cost(), status.time()));
            }
        }
        for (CounterReservation reservation : reservations) {
            if (reservation.charge().quota().isOnTheBill()) {
                billed.add(reservation.settled());
            }
        }
        return billed;
    }

    /** Completes when the store has every adjustment so far, or has failed to take one. */
    public Mono<Void> written() {
        Mono<Void> all = Mono.empty();
        for (CounterReservation reservation : reservations) {
            CompletableFuture<Void> own = reservation.written();
            all = own.isDone() ? all : all.then(Mono.fromFuture(own, true));
        }
        return all;
    }

    /** Tells of the charges that can change, once the store has their adjustments so far. */
    public void whenWritten(Consumer<List<Charge>> listener) {
        List<Charge> charges =
                reservations.stream().map(CounterReservation::charge).toList();
        written().subscribe(null, null, () -> listener.accept(charges));
    }

    private long nanos() {
        return loop.timers().now(TimeUnit.NANOSECONDS);
    }

    private void stopRenewing() {
        if (renewals != null) {
            renewals.dispose();
            renewals = null;
        }
    }
}
