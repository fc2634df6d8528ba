package dev.sluice.internal.admission;

import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.request.ActionCall;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A cost against a counter.
 *
 * @param needed how much has to remain for it to be taken. If that is less than the cost, the counter may go into debt
 * @param isFinal whether it is usage at once, which the end of its request does not change. An action's worker settles it by itself
 */
public record Charge(Limit limit, Counter counter, long cost, long needed, boolean isFinal) {

    private static final Limit RESERVES = Limit.internal("reserves", Quota.RESERVES);

    public Charge(Limit limit, Counter counter, long cost, long needed) {
        this(limit, counter, cost, needed, false);
    }

    /** A charge that has to fit whole. */
    public Charge(Limit limit, Counter counter, long cost) {
        this(limit, counter, cost, cost);
    }

    /**
     * What the request owes a limit that covers it.
     *
     * @throws UncountableRequestException if it has no clear value for something that the limit counts by, or is a call whose usage or model would escape the limit
     */
    public static Charge of(Limit limit, Request request, Caller caller) {
        return of(limit, request, caller, Subjects.firstTool(limit, request));
    }

    static Charge of(Limit limit, Request request, Caller caller, @Nullable String tool) {
        String tenant = limit.perTenant() ? caller.tenant() : null;
        return on(Counter.of(limit, tenant, Subjects.of(limit, request, caller, tool)), limit, request);
    }

    /**
     * A call to a model needs room only for its input. With its whole reserve taken, no other call can follow it past the limit.
     * A call that may wait needs room for all of it, and so does an action.
     */
    private static Charge on(Counter counter, Limit limit, Request request) {
        ModelCall call = limit.needsModelCall() ? request.modelCall() : ModelCall.FREE;
        if (call.unmetered() != null && (limit.cost() instanceof Cost.PerToken || call.inDoubt())) {
            throw call.unmetered();
        }
        ActionCall action = request.action();
        long capacity = limit.quota().capacity();
        long cost = limit.upFront(request);
        if (limit.cost() instanceof Cost.PerToken perToken && cost > 0) {
            if (action == null && !limit.waits()) {
                return new Charge(limit, counter, cost, Math.max(1, Math.min(perToken.ofInput(call), capacity)));
            }
            cost = Math.max(
                    1,
                    call.outputCap() == ModelCall.NO_CAP
                            ? Math.max(Math.min(cost, capacity), perToken.ofInput(call))
                            : perToken.atMost(call, call.outputCap()));
        }
        if (action != null && action.cost() != null && limit.takesAStatedCost(call.hasFigures())) {
            cost = action.cost();
        }
        return new Charge(limit, counter, cost, cost, action != null);
    }

    /** What it owes each of the limits, unless that is nothing. It throws only for a limit that may not go uncounted. */
    public static List<Charge> ofAll(
            List<Limit> limits, Request request, Caller caller, Predicate<Limit> mayGoUncounted) {
        List<Charge> charges = new ArrayList<>(limits.size());
        for (Limit limit : limits) {
            try {
                if (limit.by().get(0).kind() == By.Kind.RESOLVER && request.resolvedKey(limit.id()) == null) {
                    continue;
                }
                if (limit.isOnTools()) {
                    charges.addAll(ofEachCall(limit, request, caller));
                    continue;
                }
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

    /** What a request's calls of tools owe a limit, added up for each counter. A measured cost is that of the whole request. */
    private static List<Charge> ofEachCall(Limit limit, Request request, Caller caller) {
        boolean isMeasured = limit.cost() instanceof Cost.Measured;
        Map<Counter, Charge> sums = new LinkedHashMap<>();
        for (String tool : limit.coverage().toolsOf(request)) {
            Charge call = of(limit, request, caller, tool);
            sums.merge(
                    call.counter,
                    call,
                    (sum, next) -> isMeasured ? sum : sum.withCost(Math.min(sum.cost + next.cost, Rate.MAX_COST)));
        }
        if (isMeasured && sums.size() > 1) {
            throw new UncountableRequestException(
                    "The cost of this batch cannot be divided among its tools. Call each by itself.");
        }
        return sums.values().stream().filter(sum -> sum.cost > 0).toList();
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
                && !other.countsBy(By.Kind.PATH)
                && !other.countsBy(By.Kind.RESOLVER);
        return sameSubject ? on(counter.under(other), other, request) : of(other, request, caller);
    }

    /** The charge on the counter that takes its cost up front: this one, or that of its {@linkplain Limit#holdsReserves reserves}. */
    public Charge upFront() {
        return isReserve() ? reserves() : this;
    }

    /** Its cost on the counter of what running requests have reserved. */
    public Charge reserves() {
        return new Charge(RESERVES, counter.reserves(), cost);
    }

    /** Whether its cost is only held, apart from the usage. */
    public boolean isReserve() {
        return !isFinal && limit.holdsReserves();
    }

    /** A charge that needs the same room, and takes nothing. */
    public Charge check() {
        return new Charge(limit, counter, 0, needed, isFinal);
    }

    /** The same under other numbers. */
    public Charge under(Limit changed) {
        return new Charge(changed, counter, cost, needed, isFinal);
    }

    /** Whether its counter can be billed, and so has a ledger: it is monthly or credit, and a tenant's or everyone's. */
    public boolean hasLedger() {
        return quota().isOnTheBill()
                && (counter.tenant() != null || (limit.by().size() == 1 && limit.countsBy(By.Kind.GLOBAL)));
    }

    public Charge withCost(long other) {
        return new Charge(limit, counter, other);
    }

    public Quota quota() {
        return limit.quota();
    }

    /** Whether an unused counter would take it. */
    public boolean canEverFit() {
        return needed <= quota().capacity() || quota().mode() == Mode.SOFT;
    }
}
