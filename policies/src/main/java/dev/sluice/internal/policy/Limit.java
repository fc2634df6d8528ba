package dev.sluice.internal.policy;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Request;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A rule: so much, for these requests, counted by this.
 *
 * @param id a short digest that names its counters. It leaves out the count and the burst, so usage outlives a change
 *     of those, and it is the same in every plan that shares the counters
 * @param by never empty, and in alphabetical order
 * @param perTenant whether each tenant has counters of its own, whatever else it is counted by
 * @param refundOn the statuses whose charge is given back
 * @param warnAt the percentages of it at which to raise an event, in ascending order
 * @param onStoreFailure null for the gateway's default
 * @param waitMicros how long a request may wait for it in place of being refused; 0 if it may not
 * @param pauseOn the upstream's statuses after which its counter admits nothing for a while
 * @param hidden null unless the policy says whether clients see it
 * @param origin where its number was given
 * @param isMeter whether it only counts. Its quota is then {@link Quota#METER}, which nobody is shown
 */
public record Limit(
        String name,
        String id,
        Layer layer,
        Quota quota,
        List<By> by,
        boolean perTenant,
        Coverage coverage,
        Cost cost,
        Set<Integer> refundOn,
        List<Integer> warnAt,
        @Nullable FailureMode onStoreFailure,
        long waitMicros,
        Set<Integer> pauseOn,
        @Nullable Boolean hidden,
        Wording wording,
        Origin origin,
        boolean isMeter) {

    /** The most limits of a tenant, a plan, the IP layer or a route. Each is work for the store, which all tenants share. */
    public static final int MAX_IN_ONE_PLACE = 100;

    static final int MAX_NAME_LENGTH = 64;

    private static final int ID_LENGTH = 8;
    private static final Coverage EVERY_REQUEST =
            new Coverage(List.of(), List.of(), List.of(), new AddressRanges(List.of()), Set.of());

    /** A limit that Sluice sets for its own protection. It fails closed. */
    public static Limit internal(String name, Quota quota) {
        List<By> by = List.of(By.KEY);
        return new Limit(
                name,
                idOf(Layer.KEY, "route:", name, quota, by, Cost.ByMethod.ONE),
                Layer.KEY,
                quota,
                by,
                false,
                EVERY_REQUEST,
                Cost.ByMethod.ONE,
                Set.of(),
                List.of(),
                FailureMode.CLOSED,
                0,
                Set.of(),
                true,
                Wording.USUAL,
                new Origin(name, 0),
                false);
    }

    /** Enough of a tenant's limit that the policy may no longer have to read its counters by. A meter has no quota. */
    public static Limit former(String name, String id, List<String> by, String unit, @Nullable Quota quota) {
        return new Limit(
                name,
                id,
                Layer.KEY,
                requireNonNullElse(quota, Quota.METER),
                by.stream().map(By::of).toList(),
                true,
                EVERY_REQUEST,
                Cost.in(unit),
                Set.of(),
                List.of(),
                null,
                0,
                Set.of(),
                null,
                Wording.USUAL,
                new Origin("a former policy", 0),
                quota == null);
    }

    /** The id of a limit. Stored counters are named by it, so it must never change. */
    public static String idOf(Layer layer, String owner, String name, Quota quota, List<By> by, Cost cost) {
        Period period = quota.period();
        List<String> parts = new ArrayList<>(List.of(
                layer.toString(),
                owner,
                name,
                quota.algorithm().toString(),
                period.calendarMonth() ? "month" : Long.toString(period.micros())));
        by.forEach(part -> parts.add(part.toString()));
        if (cost instanceof Cost.Money) {
            parts.add(cost.unit());
        }
        return Digests.of(parts).substring(0, ID_LENGTH);
    }

    /**
     * Whether it applies to a request. A preflight is the browser's doing, not the caller's. It is on no plan, and
     * meets an endpoint's limit only by name. */
    public boolean covers(Request request, Caller caller) {
        return coverage.covers(request, caller)
                && concerns(caller)
                && (layer == Layer.IP
                        || !request.isPreflight()
                        || (layer == Layer.ENDPOINT && coverage.namesMethodOf(request)));
    }

    /** A meter counts only tenants, and a limit by team only callers with one. */
    public boolean concerns(Caller caller) {
        return (!isMeter || caller.tenant() != null) && (caller.team() != null || !countsBy(By.Kind.TEAM));
    }

    /** Whether who is calling makes a difference to it. */
    public boolean needsCaller() {
        return perTenant || !coverage.exemptPlans().isEmpty();
    }

    /** Whether it is an IP limit that can refuse a request for some time, by the request's head alone. */
    public boolean guardsAddress() {
        return layer == Layer.IP
                && quota.canRefuse()
                && !quota.isInFlight()
                && !waits()
                && !needsCaller()
                && !needsBody()
                && !needsModelCall();
    }

    public boolean waits() {
        return waitMicros > 0;
    }

    /**
     * Whether clients see its counter only when that refuses them. By default these are the counters that tell of others: those that
     * tenants share, and those by a field of the body, which is someone's account.
     */
    public boolean isHidden() {
        if (hidden != null || perTenant || countsByBody()) {
            return requireNonNullElse(hidden, countsByBody());
        }
        for (By part : by) {
            if (part.kind() != By.Kind.GLOBAL && !part.isWhatIsCalled()) {
                return false;
            }
        }
        return true;
    }

    /** Whether a request's true cost can differ from what it is charged up front. */
    public boolean canChangeCost() {
        return cost instanceof Cost.Measured || !refundOn.isEmpty();
    }

    /**
     * Whether what is charged up front is only held, apart from the usage, until the true cost is known. Bills and events then never
     * see it. A fixed cost that may be refunded is held only for the sake of warnings, since that takes a second call to the store.
     */
    public boolean holdsReserves() {
        return (warnAt.isEmpty() ? cost instanceof Cost.Measured && quota.isBillable() : canChangeCost())
                && !guardsAddress();
    }

    /** What a request is charged before it goes on. */
    public long upFront(Request request) {
        return cost.upFront(request, quota);
    }

    /** Whether the cost that a worker states counts against it. Tokens go before that cost, and money is always the price of tokens. */
    public boolean takesAStatedCost(boolean hasTokens) {
        return !quota.isInFlight() && !(cost instanceof Cost.Money) && !(hasTokens && cost instanceof Cost.PerToken);
    }

    public boolean needsBody() {
        return countsByBody() || coverage.dependsOn(Condition.Kind.BODY) || isOnTools();
    }

    /** Whether it counts calls of tools, and not requests. One that counts by tool has a condition on that too. */
    public boolean isOnTools() {
        return coverage.dependsOn(Condition.Kind.TOOL);
    }

    /** The fields of the body that it looks at. */
    public Set<String> bodyFields() {
        return Stream.concat(
                        by.stream().filter(part -> part.kind() == By.Kind.BODY).map(By::name),
                        coverage.when().stream().flatMap(Condition::bodyField))
                .collect(Collectors.toSet());
    }

    /** Whether it has to know what a request asks of a model. */
    public boolean needsModelCall() {
        return cost instanceof Cost.PerToken || countsBy(By.Kind.MODEL) || coverage.dependsOn(Condition.Kind.MODEL);
    }

    public boolean countsByBody() {
        // Of the kinds, "body" sorts first.
        return by.get(0).kind() == By.Kind.BODY;
    }

    public boolean countsBy(By.Kind kind) {
        for (By part : by) {
            if (part.kind() == kind) {
                return true;
            }
        }
        return false;
    }

    /** What it does while the store is down. A soft or shadow limit never refuses, not even by failing closed. Credit is given away only if the limit itself says so. */
    public FailureMode failureMode(FailureMode byDefault) {
        FailureMode mode = requireNonNullElse(
                onStoreFailure, byDefault == FailureMode.OPEN && quota.isLifetime() ? FailureMode.LOCAL : byDefault);
        return mode == FailureMode.CLOSED && !quota.canRefuse() ? FailureMode.OPEN : mode;
    }

    /** Such as "100 requests per hour", "5.00 USD in all", or "2 at a time". */
    public String inWords() {
        if (isMeter) {
            return "a meter of " + cost.units();
        }
        return quota.isInFlight()
                ? quota.count() + " at a time"
                : cost.inWords(quota.count())
                        + (quota.isLifetime()
                                ? " in all"
                                : " per " + quota.period().inWords());
    }

    /** The id of the key whose counter a caller has under it; null unless it counts by key. */
    public @Nullable String keyOf(Caller caller) {
        return by.contains(By.KEY) ? caller.key() : null;
    }

    /** The team whose counter a caller has under it; null unless it counts by team. */
    public @Nullable String teamOf(Caller caller) {
        return countsBy(By.Kind.TEAM) ? caller.team() : null;
    }

    public Level level() {
        return countsBy(By.Kind.KEY)
                ? Level.KEY
                : countsBy(By.Kind.USER) ? Level.USER : countsBy(By.Kind.TEAM) ? Level.TEAM : Level.TENANT;
    }

    public Limit withQuota(Quota other) {
        return with(other, origin);
    }

    /** The same with another count, which was given somewhere else. Its counters stay the same. */
    public Limit withCount(long count, Origin from) {
        return with(quota.withCount(count), from);
    }

    /** The same for a marker beside its counter, which has a quota of its own and a fixed cost. */
    public Limit forAMarker(Quota marker) {
        return new Limit(
                name,
                id,
                layer,
                marker,
                by,
                perTenant,
                coverage,
                Cost.ByMethod.ONE,
                Set.of(),
                List.of(),
                onStoreFailure,
                waitMicros,
                Set.of(),
                hidden,
                wording,
                origin,
                false);
    }

    private Limit with(Quota other, Origin from) {
        return new Limit(
                name,
                id,
                layer,
                other,
                by,
                perTenant,
                coverage,
                cost,
                refundOn,
                warnAt,
                onStoreFailure,
                waitMicros,
                pauseOn,
                hidden,
                wording,
                from,
                isMeter);
    }
}
