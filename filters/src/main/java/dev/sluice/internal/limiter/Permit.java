package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.regex.Pattern;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Follows an admitted request, and adjusts its charges as their true costs become known. Whatever is in doubt stays
 * charged, so nothing that a client can do earns it credit.
 */
public final class Permit {

    /** Two renewals can be lost before a lease ends. */
    private static final Duration BETWEEN_RENEWALS = Quota.LEASE.dividedBy(3).minusMillis(500);

    private static final Pattern COUNT = Pattern.compile("\\d{1,13}");

    private final List<TakenCharge> charges = new ArrayList<>();
    private final Disposable renewals;
    private volatile long startNanos = System.nanoTime();
    private volatile long bodyBytes;
    private volatile boolean bodyEnded;
    private final AtomicBoolean over = new AtomicBoolean();

    /** In-flight slots are held from now until {@link #ended}. */
    public Permit(Acquisition acquisition) {
        if (acquisition instanceof Acquisition.Admitted admitted) {
            for (LimitStatus status : admitted.statuses()) {
                if (isNeededBy(status.charge()) && !status.reading().isExceeded()) {
                    charges.add(new TakenCharge(status, admitted.adjuster()));
                }
            }
        }
        List<TakenCharge> slots = charges.stream()
                .filter(taken -> taken.limit().quota().isInFlight())
                .toList();
        this.renewals = slots.isEmpty()
                ? Disposables.disposed()
                : Flux.interval(BETWEEN_RENEWALS).subscribe(tick -> slots.forEach(TakenCharge::renew));
    }

    public static boolean isNeededBy(Charge charge) {
        Limit limit = charge.limit();
        return limit.quota().isInFlight()
                || limit.cost() instanceof Cost.Measured
                || !limit.refundOn().isEmpty();
    }

    /** The request leaves for the upstream. */
    public void started() {
        startNanos = System.nanoTime();
    }

    /** Whether something is settled only when the request ends. */
    public boolean awaitsTheEnd() {
        return charges.stream()
                .map(TakenCharge::limit)
                .anyMatch(limit -> limit.quota().isInFlight()
                        || limit.cost() instanceof Cost.DurationMs
                        || limit.cost() instanceof Cost.RequestBytes);
    }

    public boolean countsBytes() {
        return charges.stream().anyMatch(taken -> taken.limit().cost() instanceof Cost.RequestBytes);
    }

    /** So much of the request's body has been read. */
    public void bodyRead(long bytes, boolean all) {
        bodyBytes = Math.max(bodyBytes, bytes);
        bodyEnded |= all;
    }

    /**
     * The response is about to be sent.
     *
     * @param clientIsThere false if it has hung up, which may well be what caused this status
     */
    public void answered(int status, Function<String, List<String>> headers, boolean clientIsThere) {
        for (TakenCharge taken : charges) {
            if (taken.limit().quota().isInFlight()) {
                continue;
            }
            if (clientIsThere && taken.limit().refundOn().contains(status)) {
                taken.cancel();
            } else if (taken.limit().cost() instanceof Cost.ResponseHeader header) {
                reported(headers.apply(header.name())).ifPresent(cost -> settle(taken, cost, clientIsThere));
            }
        }
    }

    /** The request is over: {@code completed}, or else cut short by an error or by its client. */
    public void ended(boolean completed) {
        if (over.getAndSet(true)) {
            return;
        }
        renewals.dispose();
        for (TakenCharge taken : charges) {
            Cost cost = taken.limit().cost();
            if (taken.limit().quota().isInFlight()) {
                taken.cancel();
            } else if (cost instanceof Cost.DurationMs) {
                settle(taken, 1 + TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos), completed);
            } else if (cost instanceof Cost.RequestBytes) {
                settle(taken, bodyBytes, completed && bodyEnded);
            }
        }
    }

    /** Completes when the store has every adjustment so far, or has failed to take one. */
    public Mono<Void> written() {
        return Mono.when(charges.stream().map(TakenCharge::written).toList());
    }

    private static void settle(TakenCharge taken, long cost, boolean isFinal) {
        if (isFinal) {
            taken.settle(cost);
        } else {
            taken.settleAtLeast(cost);
        }
    }

    private static Optional<Long> reported(List<String> values) {
        return values.stream()
                .filter(value -> COUNT.matcher(value).matches())
                .map(Long::valueOf)
                .filter(cost -> cost <= Rate.LARGEST_COUNT)
                .max(Long::compare);
    }
}
