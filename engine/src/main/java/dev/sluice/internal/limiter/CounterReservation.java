package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** What a request holds of one counter: its first charge, and each increase that a stream has taken since. */
final class CounterReservation {

    private final Charge charge;
    private final List<Part> parts = new ArrayList<>(1);

    /** How much the request may use before it has to take more. */
    private long allowed;

    private boolean isRefunded;

    /** The store's time at the first charge, and the loop's in nanoseconds. */
    private final long grantedAt;

    private final long grantedNanos;

    /** The usage that has replaced the reserve, under a limit that holds reserves; null until then. */
    private @Nullable SettledCharge usage;

    private CompletableFuture<?> usageWritten = CompletableFuture.completedFuture(true);

    CounterReservation(LimitStatus status, Adjuster adjuster, long nanos) {
        this.charge = status.charge();
        this.grantedAt = status.time();
        this.grantedNanos = nanos;
        add(status, adjuster);
    }

    /** The first charge. */
    Charge charge() {
        return charge;
    }

    /**
     * Takes more of a budget that a stream has outrun or, if less remains, the rest of it. The result is empty if that is
     * granted, and null if nothing has to be asked. Any other limit that the stream has outrun goes into debt.
     */
    @Nullable
    Mono<Acquisition> increase(RequestOutcome.Progress soFar, Function<Charge, Mono<Acquisition>> acquire) {
        Cost cost = charge.limit().cost();
        if (isRefunded || soFar.costUnder(cost) <= allowed) {
            return null;
        }
        long shortfall = soFar.costUnder(cost) - allowed;
        long ahead = soFar.stepUnder(cost);
        if (ahead == 0 || !endsStreams(charge)) {
            allowed += shortfall + ahead;
            resize(soFar.costUnder(cost));
            return null;
        }
        long capacity = charge.quota().capacity();
        Charge more = new Charge(
                charge.limit(), charge.counter(), Math.min(shortfall + ahead, capacity), Math.min(shortfall, capacity));
        // The stream's own debt would refuse it, although other calls may have left room since.
        parts.forEach(part -> part.settle(part.usable));
        return Mono.fromFuture(written(), true)
                .then(Mono.defer(() -> acquire.apply(more)))
                .doOnNext(answer -> {
                    if (answer instanceof Acquisition.Granted granted) {
                        granted.taken().forEach(status -> add(status, granted.adjuster()));
                        allowed += granted.taken().isEmpty() ? more.cost() : 0;
                    }
                })
                .filter(answer -> !(answer instanceof Acquisition.Granted))
                .map(answer -> answer instanceof Acquisition.Denied
                        ? new Acquisition.Denied(
                                List.of(answer.statuses().get(0).spending(allowed)))
                        : answer);
    }

    private void add(LimitStatus status, Adjuster adjuster) {
        Part part = new Part(status, adjuster);
        parts.add(part);
        allowed += part.usable;
    }

    private static boolean endsStreams(Charge charge) {
        return charge.quota().isBudget() && charge.quota().canRefuse();
    }

    /** Settles as much as an outcome tells. A reserve that is held stays so until its true cost is final. */
    void settle(RequestOutcome outcome, long nanos) {
        if (!charge.limit().holdsReserves()) {
            if (outcome.usage() != null || !charge.limit().cost().isMetered()) {
                resize(outcome.costOf(charge));
            }
        } else if (usage == null && !isRefunded && outcome.knowsCostOf(charge)) {
            SettledCharge settled =
                    new SettledCharge(charge, outcome.costOf(charge), grantedAt + (nanos - grantedNanos) / 1000);
            usage = settled;
            // The usage goes first, so that no request finds room between the two.
            if (settled.cost() > 0) {
                usageWritten = parts.get(0)
                        .adjuster
                        .adjust(Operation.Adjust.using(charge, settled.time(), settled.cost()))
                        .toFuture();
            }
            resize(0);
        }
    }

    /** What the request has been charged so far. A reserve that is held is no charge. */
    SettledCharge settled() {
        return usage != null
                ? usage
                : new SettledCharge(
                        charge,
                        charge.limit().holdsReserves()
                                ? 0
                                : parts.stream().mapToLong(part -> part.charged).sum(),
                        grantedAt);
    }

    /** Makes the parts add up to an amount. What is given back comes from the latest part. */
    private void resize(long amount) {
        long rest = isRefunded ? 0 : amount;
        for (int i = 0; i < parts.size(); i++) {
            long own = i == parts.size() - 1 ? rest : Math.min(rest, parts.get(i).usable);
            parts.get(i).settle(own);
            rest -= own;
        }
    }

    /** Gives the charge back, for good. */
    void refund() {
        isRefunded = true;
        resize(0);
    }

    /** Whether it holds a slot or a reserve that lapses unless it is renewed. */
    boolean isLeased() {
        return parts.get(0).charge.quota().isInFlight();
    }

    /** Moves what is leased to the present, so that its lease starts again. */
    void renew() {
        if (isLeased()) {
            parts.stream().filter(part -> part.charged > 0).forEach(part -> part.lease(part.charged));
        }
    }

    /** Completes when the store has every adjustment so far, or has failed to take one. */
    CompletableFuture<Void> written() {
        CompletableFuture<?>[] all = new CompletableFuture<?>[parts.size() + 1];
        Arrays.setAll(all, i -> i < parts.size() ? parts.get(i).chargedAt : usageWritten);
        return CompletableFuture.allOf(all);
    }

    /** One charge that a store took. Its adjustments reach the store one after another. */
    private static final class Part {
        private final Charge charge;
        private final Adjuster adjuster;

        /** How much of the charge may be used. It leaves out what a budget had no room for. */
        private final long usable;

        private CompletableFuture<Long> chargedAt;
        private long charged;

        Part(LimitStatus status, Adjuster adjuster) {
            this.charge = status.charge().upFront();
            this.adjuster = adjuster;
            this.chargedAt = CompletableFuture.completedFuture(status.chargedAt());
            this.usable = charge.cost()
                    - (endsStreams(status.charge()) ? Math.min(status.reading().debt(), charge.cost()) : 0);
            this.charged = charge.cost();
        }

        void settle(long cost) {
            long before = charged;
            if (cost > before && charge.quota().isInFlight()) {
                lease(cost);
            } else if (cost != before) {
                charged = cost;
                adjust(time -> Operation.Adjust.settling(charge, time, before, cost), false);
            }
        }

        /** Holds an amount from now on, in place of what it held. */
        void lease(long amount) {
            long before = charged;
            charged = amount;
            adjust(time -> new Operation.Adjust(charge, time, before, amount), true);
        }

        private void adjust(Function<Long, Operation.Adjust> adjustment, boolean moves) {
            chargedAt = chargedAt.thenCompose(time -> adjuster.adjust(adjustment.apply(time))
                    .filter(result -> moves)
                    .map(StoreResult::time)
                    .defaultIfEmpty(time)
                    .toFuture());
        }
    }
}
