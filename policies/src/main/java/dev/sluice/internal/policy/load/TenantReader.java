package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.RateSyntax;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.policy.Visibility;
import dev.sluice.internal.policy.load.Definition.Home;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.request.Caller;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads one tenant's document. */
final class TenantReader {

    static final List<String> FIELDS =
            List.of("version", "tenant", "plan", "time-zone", "billing-day", "teams", "keys", "limits");

    /** A tenant, with the keys that it says are its own. */
    record TenantEntry(Tenant tenant, List<ApiKey> keys) {}

    private final Problems problems;
    private final @Nullable PlatformReader platform;
    private final @Nullable Set<String> plans;
    private final LimitReader limits;

    /** Without a platform, which could not be read, it checks only what needs none. */
    TenantReader(Problems problems, @Nullable PlatformReader platform) {
        this.problems = problems;
        this.platform = platform;
        this.plans = platform == null ? null : platform.planNames();
        this.limits = new LimitReader(
                problems,
                plans,
                platform == null ? null : platform.platform().prices(),
                platform == null ? Visibility.FULL : platform.platform().visibility());
    }

    /**
     * Reads one tenant; null if the document names none. With an error, it is good only for saying what it lays claim
     * to.
     */
    @Nullable
    TenantEntry read(Value document) {
        if (document instanceof Fields fields
                && Stream.of("ip", "plans", "endpoints").anyMatch(fields::has)
                && !fields.has("tenant")) {
            problems.error(
                    document.location(),
                    "expected a tenant; ip, plans and endpoints belong in the file named platform.yaml");
            return null;
        }
        if (document instanceof Fields manifest && manifest.has("apiVersion")) {
            problems.error(
                    document.location(),
                    "expected a tenant, found a Kubernetes manifest; apply it, and set sluice.policies.kubernetes.enabled");
            return null;
        }
        Fields fields = problems.fields(document, FIELDS, "a tenant: its name, plan and keys");
        if (fields == null) {
            return null;
        }
        problems.read(fields.get("version"), Syntax::version);
        Value nameValue = problems.required(fields, "tenant", "the tenant's name");
        String name = problems.read(nameValue, Syntax::label);
        boolean needsAPlan = MemberReader.hasHashes(fields)
                || Stream.of("time-zone", "billing-day", "teams", "keys", "limits")
                        .noneMatch(fields::has);
        String plan = problems.read(
                needsAPlan ? problems.required(fields, "plan", "one of the platform's plans") : fields.get("plan"),
                text -> CoverageReader.plan(text, plans));
        if (platform != null && platform.platform().rejectsAnonymous() && Caller.ANONYMOUS_PLAN.equals(plan)) {
            problems.error(
                    requireNonNull(fields.get("plan")).location(),
                    "this plan is rejected, so all of the tenant's keys would get 401");
        }

        ZoneId timeZone = problems.read(fields.get("time-zone"), Syntax::timeZone);
        Integer billingDay = problems.read(fields.get("billing-day"), Syntax::billingDay);
        Set<String> possible =
                plan != null ? Set.of(plan) : plans == null || needsAPlan || fields.has("plan") ? Set.of() : plans;
        Map<String, Tenant.Changes> changes = changes(
                limits.definitions(fields.get("limits"), Layer.KEY, Home.TENANT, "")
                        .values(),
                platform == null ? Set.of() : possible);
        MemberReader members = new MemberReader(problems, platform == null ? null : platform.platform(), changes);
        members.read(fields, requireNonNullElse(name, ""));
        if (nameValue == null || name == null) {
            return null;
        }
        return new TenantEntry(
                new Tenant(
                        name,
                        plan,
                        timeZone,
                        billingDay,
                        changes,
                        members.teams(),
                        members.keys(),
                        nameValue.location().origin()),
                members.apiKeys());
    }

    /** What the limits come to on each plan that the tenant can be on. A change of a limit is left out on the plans that lack it. */
    private Map<String, Tenant.Changes> changes(Collection<Definition> all, Set<String> possible) {
        if (possible.isEmpty()) {
            all.forEach(this::checkAlone);
        }
        Map<String, Map<String, Definition>> known = new LinkedHashMap<>();
        possible.forEach(plan -> known.put(plan, requireNonNull(platform).definitionsFor(plan)));
        Map<String, Tenant.Changes> changes = new LinkedHashMap<>();
        known.forEach((plan, ofThePlan) -> {
            List<Limit> own = new ArrayList<>();
            Set<String> changed = new HashSet<>();
            Set<String> numbered = new HashSet<>();
            for (Definition written : all) {
                if (ofThePlan.containsKey(written.key())) {
                    changed.add(written.key());
                } else if (known.values().stream().anyMatch(other -> other.containsKey(written.key()))) {
                    continue;
                }
                Stream.ofNullable(limit(written, ofThePlan)).forEach(own::add);
                if (written.fields().has("limit") || written.fields().has("in-flight")) {
                    numbered.add(written.key());
                }
            }
            changes.put(plan, new Tenant.Changes(List.copyOf(own), Set.copyOf(changed), Set.copyOf(numbered)));
        });
        return changes.size() == 1 ? Map.copyOf(changes) : Collections.unmodifiableMap(changes);
    }

    private @Nullable Limit limit(Definition written, Map<String, Definition> known) {
        Definition base = known.get(written.key());
        SourceLocation location = written.fields().location();
        if (base == null) {
            String similar = Phrases.nearest(written.key(), known.keySet());
            if (similar != null && !written.fields().has("match")) {
                problems.warn(location, "this adds a limit; to change the platform's, name it \"" + similar + "\"");
            }
            return limits.read(written);
        }
        if (base.home() == Home.METERS) {
            problems.error(
                    location,
                    "the platform has a meter of this name, which a tenant cannot change; give this limit another name");
            return null;
        }
        List<By> by = limits.by(base);
        if (!by.isEmpty() && by.stream().noneMatch(By::isCaller)) {
            problems.error(
                    location,
                    "a tenant can change only limits counted by key, team, tenant or user; this one is counted by "
                            + by.stream().map(By::toString).collect(joining(", ")) + ", which tenants share");
        }
        Value changedBy = written.fields().get("by");
        if (changedBy != null && !limits.by(written).equals(by)) {
            problems.error(
                    changedBy.location(),
                    "a tenant cannot change what a limit is counted by; add a limit under a new name");
        }
        if (written.fields().get("limit") instanceof Value.Text own
                && base.fields().get("limit") instanceof Value.Text theirs
                && !own.is("unlimited")
                && RateSyntax.currencyOf(theirs.text()) != null
                && RateSyntax.currencyOf(own.text()) == null) {
            problems.error(own.location(), "this limit is in money, so write its currency too, as in " + theirs.text());
        }
        Limit changed = limits.read(base.changedBy(written.fields()), written.fields());
        if (changed != null
                && !changed.quota().isLifetime()
                && base.fields().get("limit") instanceof Value.Text theirs
                && theirs.text().toLowerCase(Locale.ROOT).endsWith(Period.LIFETIME.inWords())) {
            problems.error(
                    location,
                    "this limit is credit, and another period would refill it; write it per lifetime, as in "
                            + theirs.text());
        }
        return changed;
    }

    /**
     * Checks a limit whose plan is unknown. Without its plan a limit may be a change that lacks fields, so only its
     * rate can be judged.
     */
    private void checkAlone(Definition written) {
        Value rate = written.fields().get("limit");
        if (rate != null && !rate.is("unlimited")) {
            problems.read(rate, RateSyntax::rate);
        }
    }
}
