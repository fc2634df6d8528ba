package dev.sluice.cli.diff;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds how the limits change for each plan, and for each tenant that both policies have. Changes that are alike become one. */
final class LimitChanges {

    /**
     * One change of a limit, and whom it reaches.
     *
     * @param afresh whether its counters start unused, although a limit of this name was there before
     * @param plans those whose callers it reaches. If there is none, it reaches only its tenants
     * @param tenants those with a file that it reaches
     */
    record OfALimit(@JsonUnwrapped Change change, boolean afresh, List<String> plans, List<String> tenants) {}

    private record Effect(Change change, boolean afresh) {}

    private final Policy before;
    private final Policy after;
    private final IdentityHashMap<Limit, Map<String, String>> described = new IdentityHashMap<>();
    private final Map<Effect, OfALimit> ofPlans = new LinkedHashMap<>();
    private final Map<Effect, OfALimit> ofTenants = new LinkedHashMap<>();

    private LimitChanges(Policy before, Policy after) {
        this.before = before;
        this.after = after;
    }

    static List<OfALimit> between(Policy before, Policy after) {
        LimitChanges changes = new LimitChanges(before, after);
        after.planNames().forEach(changes::comparePlan);
        after.tenants().stream()
                .map(Tenant::name)
                .filter(before::hasTenant)
                .sorted()
                .forEach(changes::compareTenant);
        return Stream.concat(changes.ofPlans.values().stream(), changes.ofTenants.values().stream())
                .toList();
    }

    /** A new plan is compared with one that had no limits of its own. */
    private void comparePlan(String plan) {
        Caller caller = Caller.ANONYMOUS.withPlan(plan);
        effectsOn(caller, caller)
                .forEach(effect -> rowOf(effect, ofPlans).plans().add(plan));
    }

    /** A tenant whose file names no plan is compared on each. */
    private void compareTenant(String tenant) {
        Stream<String> plans = after.givesAPlanTo(tenant) || before.givesAPlanTo(tenant)
                ? Stream.of(before, after)
                        .map(policy -> requireNonNull(policy.tenant(tenant)).plan())
                        .filter(Objects::nonNull)
                        .limit(1)
                : after.planNames().stream();
        plans.forEach(plan -> compare(tenant, new Caller(tenant, plan, null, null)));
    }

    private void compare(String tenant, Caller caller) {
        Caller next = after.enrol(caller);
        for (Effect effect : effectsOn(before.enrol(caller), next)) {
            OfALimit shared = ofPlans.get(effect);
            List<String> reached = (shared != null && shared.plans().contains(next.plan())
                            ? shared
                            : rowOf(effect, ofTenants))
                    .tenants();
            if (reached.isEmpty() || !reached.get(reached.size() - 1).equals(tenant)) {
                reached.add(tenant);
            }
        }
    }

    private static OfALimit rowOf(Effect effect, Map<Effect, OfALimit> rows) {
        return rows.computeIfAbsent(
                effect, unused -> new OfALimit(effect.change(), effect.afresh(), new ArrayList<>(), new ArrayList<>()));
    }

    private List<Effect> effectsOn(Caller was, Caller is) {
        Map<String, Limit> old = limitsOf(was, before);
        Map<String, Limit> next = limitsOf(is, after);
        boolean dropsCredit = old.entrySet().stream()
                .anyMatch(limit -> limit.getValue().quota().isLifetime() && !next.containsKey(limit.getKey()));
        return Change.namesIn(next, old)
                .flatMap(name -> effect(name, old.get(name), next.get(name), dropsCredit).stream())
                .toList();
    }

    /** Credit that is added while other credit is dropped has been renamed, which gives back all that was used. */
    private Optional<Effect> effect(String name, @Nullable Limit old, @Nullable Limit next, boolean dropsCredit) {
        boolean afresh = next != null
                && (old == null
                        ? dropsCredit && next.quota().isLifetime()
                        : !old.id().equals(next.id()) || old.perTenant() != next.perTenant());
        return Change.of(name, describe(old), describe(next))
                .or(() -> Optional.of(new Change(name, Change.Kind.CHANGED, List.of()))
                        .filter(unused -> afresh))
                .map(change -> new Effect(change, afresh));
    }

    private @Nullable Map<String, String> describe(@Nullable Limit limit) {
        return limit == null ? null : described.computeIfAbsent(limit, LimitFields::of);
    }

    /** By name, and without those that the caller's plan is exempt from. */
    private static Map<String, Limit> limitsOf(Caller caller, Policy policy) {
        Map<String, Limit> byName = new LinkedHashMap<>();
        Stream.concat(
                        policy.limitsOf(caller).stream(),
                        policy.platform().meters().all().stream()
                                .filter(meter -> !caller.plan().equals(Caller.ANONYMOUS_PLAN)))
                .filter(limit -> !limit.coverage().exemptPlans().contains(caller.plan()))
                .forEach(limit -> byName.put(limit.name().toLowerCase(Locale.ROOT), limit));
        return byName;
    }
}
