package dev.sluice.internal.admission;

import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** A cost against a counter. */
public record Charge(Limit limit, Counter counter, long cost) {

    /**
     * What the request owes a limit that covers it.
     *
     * @throws UncountableRequestException if it has no clear value for something that the limit counts by
     */
    public static Charge of(Limit limit, Request request, Caller caller) {
        String tenant = limit.perTenant() ? caller.tenant() : null;
        return new Charge(
                limit, Counter.of(limit, tenant, Subjects.of(limit, request, caller)), limit.upFront(request));
    }

    /** What it owes each of the limits, unless that is nothing. It throws only for a limit that may not go uncounted. */
    public static List<Charge> ofAll(
            List<Limit> limits, Request request, Caller caller, Predicate<Limit> mayGoUncounted) {
        List<Charge> charges = new ArrayList<>(limits.size());
        for (Limit limit : limits) {
            try {
                Charge charge = charges.isEmpty()
                        ? of(limit, request, caller)
                        : charges.get(charges.size() - 1).forLimit(limit, request, caller);
                if (charge.cost() > 0) {
                    charges.add(charge);
                }
            } catch (UncountableRequestException e) {
                if (!mayGoUncounted.test(limit)) {
                    throw e;
                }
            }
        }
        return charges;
    }

    /** Whether one of the charges is under this limit, whatever its numbers were. */
    public static boolean includes(List<Charge> charges, Limit limit) {
        return !charges.isEmpty()
                && charges.stream().anyMatch(charge -> charge.limit.id().equals(limit.id()));
    }

    public static boolean canAllFit(List<Charge> charges) {
        for (Charge charge : charges) {
            if (!charge.canEverFit()) {
                return false;
            }
        }
        return true;
    }

    /** The same request's charge under another limit. Where that counts the same way, the digests are not made again. */
    private Charge forLimit(Limit other, Request request, Caller caller) {
        boolean sameSubject = other.perTenant() == limit.perTenant()
                && other.by().equals(limit.by())
                && !other.countsBy(By.Kind.PATH);
        return sameSubject
                ? new Charge(other, counter.under(other), other.upFront(request))
                : of(other, request, caller);
    }

    public Charge withCost(long other) {
        return new Charge(limit, counter, other);
    }

    /**
     * The same charges with all that remains of each budget of tokens or money that has refused them, so that a budget can
     * be spent to its end. Null if another limit refuses, or less remains than a charge needs at least.
     */
    public static @Nullable List<Charge> reduced(
            List<Charge> charges, List<LimitStatus> statuses, ToLongFunction<Charge> least) {
        Map<Counter, Long> remaining = new HashMap<>();
        for (LimitStatus status : statuses) {
            Charge charge = status.charge();
            if (status.refuses()) {
                long left = status.reading().remaining();
                if (!(charge.limit.cost() instanceof Cost.PerToken)
                        || !charge.quota().isBudget()
                        || left < Math.max(1, least.applyAsLong(charge))) {
                    return null;
                }
                remaining.put(charge.counter, left);
            }
        }
        return remaining.isEmpty()
                ? null
                : charges.stream()
                        .map(charge -> charge.withCost(remaining.getOrDefault(charge.counter, charge.cost)))
                        .toList();
    }

    public Quota quota() {
        return limit.quota();
    }

    /** Whether an unused counter would take it. */
    public boolean canEverFit() {
        return cost <= quota().capacity() || quota().mode() == Mode.SOFT;
    }
}
