package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.Cost;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * What a request holds once its charges are taken. It keeps in-flight slots leased, and settles each true cost when
 * that is known.
 */
public final class Permit {

    /** The permit of a request none of whose charges can change. */
    public static final Permit NONE = new Permit(List.of(), Disposables.disposed());

    /** Two renewals can be lost before a lease ends. */
    private static final Duration BETWEEN_RENEWALS = Quota.LEASE.dividedBy(3).minusMillis(500);

    private final List<TakenCharges> charges;
    private final Disposable renewals;
    private RequestOutcome outcome = RequestOutcome.RUNNING;
    private volatile long startNanos = System.nanoTime();
    private volatile long bodyBytes;
    private volatile boolean wholeBody;
    private volatile boolean turnedAway;
    private boolean isRefunded;

    private Permit(List<TakenCharges> charges, Disposable renewals) {
        this.charges = charges;
        this.renewals = renewals;
    }

    /** The permit for what was acquired. In-flight slots are held from now until {@link #complete}. */
    public static Permit of(Acquisition acquisition) {
        List<TakenCharges> charges = taken(acquisition, RequestOutcome::canChange);
        List<TakenCharges> slots = charges.stream()
                .filter(taken -> taken.charge().quota().isInFlight())
                .toList();
        return new Permit(
                charges,
                slots.isEmpty()
                        ? Disposables.disposed()
                        : Flux.interval(BETWEEN_RENEWALS).subscribe(tick -> slots.forEach(TakenCharges::renew)));
    }

    /** The permit for the charges that {@link #of} leaves out. Only a {@link #refund} changes those. */
    public static Permit ofFixedCharges(Acquisition acquisition) {
        return new Permit(taken(acquisition, charge -> !RequestOutcome.canChange(charge)), Disposables.disposed());
    }

    private static List<TakenCharges> taken(Acquisition acquisition, Predicate<Charge> wanted) {
        return acquisition instanceof Acquisition.Granted granted
                ? granted.taken().stream()
                        .filter(status -> wanted.test(status.charge()))
                        .map(status -> new TakenCharges(status, granted.adjuster()))
                        .toList()
                : List.of();
    }

    /** Whether it has nothing to settle, and so need not be told how the request goes. */
    public boolean isEmpty() {
        return charges.isEmpty();
    }

    /** Whether something is settled only when the request ends. */
    public boolean awaitsTheEnd() {
        return charges.stream().map(TakenCharges::charge).anyMatch(RequestOutcome::awaitsTheEnd);
    }

    public boolean countsBytes() {
        return charges.stream().anyMatch(taken -> taken.charge().limit().cost() instanceof Cost.RequestBytes);
    }

    /** Notes that the request leaves for the upstream. */
    public void started() {
        startNanos = System.nanoTime();
    }

    /** Notes how much of the request's body has been read. */
    public void bodyRead(long bytes, boolean all) {
        bodyBytes = Math.max(bodyBytes, bytes);
        wholeBody |= all;
    }

    /** Settles what depends on the response, which is about to be sent. */
    public synchronized void answered(RequestOutcome.Response response) {
        if (!turnedAway) {
            settle(new RequestOutcome(response, outcome.end(), outcome.usage()));
        }
    }

    /** Settles what the response's body has told in the end. */
    public synchronized void settle(RequestOutcome.Usage usage) {

        settle(new RequestOutcome(outcome.response(), outcome.end(), usage));
    }

    /** Notes what a stream has used so far, and gives the steps that it has to take before it goes on. */
    public Stream<Step> keepUp(RequestOutcome.Usage soFar) {
        return charges.stream().map(taken -> taken.keepUp(soFar)).filter(Objects::nonNull);
    }

    /** Completes it for a request that Sluice itself turns away. That answer earns no refund, or guessing keys would be free. */
    public void turnAway() {
        turnedAway = true;
        complete(true);
    }

    /** Gives everything back, for good. */
    public synchronized void refund() {
        isRefunded = true;
        renewals.dispose();
        charges.forEach(taken -> taken.settle(0));
    }

    /** Settles the rest, and frees the slots. Only the first call counts. Takes false for a request that was cut short. */
    public void complete(boolean completed) {
        if (isEmpty()) {
            return;
        }
        renewals.dispose();
        long micros = TimeUnit.NANOSECONDS.toMicros(System.nanoTime() - startNanos);
        synchronized (this) {
            if (outcome.end() == null) {
                settle(new RequestOutcome(
                        outcome.response(),
                        new RequestOutcome.End(completed, micros, bodyBytes, wholeBody),
                        outcome.usage()));
            }
        }
    }

    /** Completes when the store has every adjustment so far, or has failed to take one. */
    public Mono<Void> written() {
        return Mono.when(charges.stream().map(TakenCharges::written).toList());
    }

    /** A cost that is read from the response's body stays as it is until that has been read. */
    private void settle(RequestOutcome next) {
        outcome = next;
        for (TakenCharges taken : charges) {
            if (!isRefunded
                    && (next.usage() != null || !taken.charge().limit().cost().isMetered())) {
                taken.settle(next.costOf(taken.charge()));
            }
        }
    }
}
