package dev.sluice.internal.policy;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.request.Request;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Everything that the policy files say, compiled. A request reads one snapshot from start to end. */
public final class Policy {

    private static final List<Layer> LAYERS = List.of(Layer.values());

    public static final Policy EMPTY = new Policy(
            new Platform(
                    LimitIndex.EMPTY,
                    Map.of(),
                    LimitIndex.EMPTY,
                    LimitIndex.EMPTY,
                    false,
                    null,
                    ZoneOffset.UTC,
                    List.of(),
                    List.of(),
                    Visibility.FULL),
            List.of(),
            List.of(),
            "");

    private record OwnedKey(ApiKey key, Caller owner) {}

    private final Platform platform;
    private final Map<String, Tenant> tenants = new LinkedHashMap<>();
    private final Map<String, OwnedKey> keys = new HashMap<>();
    private final Map<String, Set<String>> keyIds = new HashMap<>();
    /** Each action that is named, and whether what counts it depends on the tenant. */
    private final Map<String, Boolean> actions = new TreeMap<>();

    private final boolean ipLayerNeedsCaller;
    private final String version;

    public Policy(Platform platform, List<Tenant> tenants, List<ApiKey> keys, String version) {
        this.version = version;
        this.platform = platform;
        tenants.forEach(tenant -> this.tenants.put(tenant.name(), tenant));
        keys.forEach(key -> this.keys.put(
                key.sha256(), new OwnedKey(key, enrol(Caller.ofKey(key.tenant(), Caller.ANONYMOUS_PLAN, key.id())))));
        keys.forEach(key ->
                keyIds.computeIfAbsent(key.tenant(), tenant -> new TreeSet<>()).add(key.id()));
        allLimits()
                .forEach(limit -> limit.coverage()
                        .actions()
                        .forEach(action -> actions.merge(action, limit.layer() == Layer.KEY, Boolean::logicalOr)));
        this.ipLayerNeedsCaller = Stream.concat(
                        platform.ip().all().stream(), tenants.stream().flatMap(Tenant::limits))
                .anyMatch(limit -> limit.layer() == Layer.IP && limit.needsCaller());
    }

    /** A digest of its files, as {@code sluice status} shows it; empty for a gateway without any. */
    public String version() {
        return version;
    }

    public Platform platform() {
        return platform;
    }

    public Collection<Tenant> tenants() {
        return Collections.unmodifiableCollection(tenants.values());
    }

    public Collection<ApiKey> keys() {
        return keys.values().stream().map(OwnedKey::key).toList();
    }

    /** The ids of the keys whose hash is in a tenant's file. */
    public Set<String> keyIdsOf(@Nullable String tenant) {
        return keyIds.getOrDefault(tenant, Set.of());
    }

    /** An action's name in lower case. It throws an {@link IllegalArgumentException} unless a limit or a meter names the action. */
    public String knownAction(String text) {
        String name = text.toLowerCase(Locale.ROOT);
        if (!actions.containsKey(name)) {
            throw new IllegalArgumentException("unknown action; "
                    + (actions.isEmpty()
                            ? "name it in the match of a limit or a meter, as in action:sms"
                            : Phrases.suggestion(name, actions.keySet())));
        }
        return name;
    }

    /** Whether a plan or a meter names an action, which would pass those for free if it named no tenant. */
    public boolean dependsOnTheTenant(String action) {
        return actions.getOrDefault(action, false);
    }

    public boolean hasTheKeyOf(Caller caller) {
        return caller.key() != null && keyIdsOf(caller.tenant()).contains(caller.key());
    }

    public boolean hasPlan(String name) {
        return name.equalsIgnoreCase(Caller.ANONYMOUS_PLAN)
                || platform.plans().containsKey(name.toLowerCase(Locale.ROOT));
    }

    /** Every plan that a caller can be on. */
    public Set<String> planNames() {
        Set<String> names = new LinkedHashSet<>(platform.plans().keySet());
        names.add(Caller.ANONYMOUS_PLAN);
        return names;
    }

    public Stream<Limit> allLimits() {
        Stream<LimitIndex> shared = Stream.of(
                        List.of(platform.ip()),
                        platform.plans().values(),
                        List.of(platform.endpoints(), platform.meters()))
                .flatMap(Collection::stream);
        return Stream.concat(
                shared.flatMap(index -> index.all().stream()),
                tenants.values().stream().flatMap(Tenant::limits));
    }

    /** How many limits, meters, plans, tenants and keys there are, under those words. */
    public Map<String, Integer> counts() {
        Map<String, Integer> counts = new LinkedHashMap<>();
        int meters = platform.meters().all().size();
        counts.put("limits", (int) allLimits().count() - meters);
        if (meters > 0) {
            counts.put("meters", meters);
        }
        counts.put("plans", platform.plans().size());
        counts.put("tenants", tenants.size());
        counts.put("keys", keys.size());
        return counts;
    }

    /** Whose key this is; null if it is unknown or has expired. */
    public @Nullable Caller ownerOf(String secret, Instant now) {
        return ownerOfHash(Digests.ofKey(secret), now);
    }

    public @Nullable Caller ownerOfHash(String sha256, Instant now) {
        OwnedKey known = keys.get(sha256);
        return known != null && known.key().isValidAt(now) ? known.owner() : null;
    }

    /** Puts a caller who was identified elsewhere on a plan that exists: its tenant's, its own, or else anonymous. */
    public Caller enrol(Caller caller) {
        Tenant tenant = tenant(caller.tenant());
        Caller own = caller.limits() instanceof OwnNumbers || caller.limits().isEmpty()
                ? caller
                : caller.withLimits(OwnNumbers.of(caller));
        Caller enrolled = tenant == null ? own : tenant.enrol(own);
        return hasPlan(enrolled.plan()) ? enrolled : enrolled.withPlan(Caller.ANONYMOUS_PLAN);
    }

    /** A tenant's file; null if it has none. */
    public @Nullable Tenant tenant(@Nullable String name) {
        return name == null ? null : tenants.get(name);
    }

    /** Whether a tenant has a file that names its plan. Any other is known only by what its callers bring. */
    public boolean givesAPlanTo(String name) {
        Tenant tenant = tenant(name);
        return tenant != null && tenant.plan() != null;
    }

    public boolean hasTenant(String name) {
        return tenants.containsKey(name);
    }

    /** Aligns the windows of these limits: the caller's own counters as it has them, and shared ones to the platform's zone. */
    public void align(List<Limit> limits, Caller caller) {
        if (caller.timeZone() == null
                && caller.billingDay() == null
                && platform.timeZone().equals(ZoneOffset.UTC)) {
            return;
        }
        Alignment own = alignmentOf(caller);
        limits.replaceAll(limit ->
                !limit.quota().followsTheCalendar() && !limit.quota().isLifetime()
                        ? limit
                        : limit.withQuota(limit.quota()
                                .alignedTo(limit.perTenant() ? own : new Alignment(platform.timeZone(), 1))));
    }

    /** The calendar of a caller's own counters. */
    public Alignment alignmentOf(Caller caller) {
        return new Alignment(
                requireNonNullElse(caller.timeZone(), platform.timeZone()), requireNonNullElse(caller.billingDay(), 1));
    }

    /** Whether this gateway cannot enforce the limit, and has been told to do without it. */
    public boolean leavesOut(Limit limit) {
        return platform.visibility().lackedBy(limit) != null;
    }

    public boolean rejects(Caller caller) {
        return platform.rejectsAnonymous() && caller.plan().equals(Caller.ANONYMOUS_PLAN);
    }

    /** Whether who is calling makes a difference to the layer. */
    public boolean needsCaller(Layer layer) {
        return layer != Layer.IP || ipLayerNeedsCaller;
    }

    /** The limits of a layer that cover the request, with the caller's numbers. Meters are in the key layer. */
    public List<Limit> limits(Layer layer, Request request, Caller caller) {
        return limits(layer, request, caller, limit -> false);
    }

    /** The same with the limits that are {@code kept} even if the caller's number is "unlimited", since an override beats that. */
    public List<Limit> limits(Layer layer, Request request, Caller caller, Predicate<Limit> kept) {
        List<Limit> limits = indexOf(layer, caller).covering(request, caller);
        Tenant tenant = tenant(caller.tenant());
        if (tenant != null) {
            Tenant.Changes own = tenant.on(caller.plan());
            limits.removeIf(own::replace);
            for (Limit limit : own.limits()) {
                if (limit.layer() == layer && limit.covers(request, caller)) {
                    limits.add(limit);
                }
            }
        }
        new Numbering(platform, tenant, caller).applyTo(limits, kept);
        if (layer == Layer.KEY && !platform.meters().all().isEmpty()) {
            limits.addAll(platform.meters().covering(request, caller));
        }
        return limits;
    }

    /** Every limit and meter that the caller or one of its tenant's teams could meet, whatever it asks for. */
    public List<Limit> limitsOf(Caller caller) {
        return limitsOf(caller, limit -> false);
    }

    public List<Limit> limitsOf(Caller caller, Predicate<Limit> kept) {
        List<Limit> limits = platform.limitsOn(caller.plan(), changesOf(caller));
        new Numbering(platform, tenant(caller.tenant()), caller).applyTo(limits, kept);
        limits.addAll(caller.tenant() == null ? List.of() : platform.meters().all());
        return limits;
    }

    /** The limit or meter that a name in lower case stands for, as the caller's tenant has it; null if there is none. */
    public @Nullable Limit limitNamed(String name, Caller caller) {
        Tenant.Changes own = changesOf(caller);
        for (Limit limit : own.limits()) {
            if (limit.name().equalsIgnoreCase(name)) {
                return limit;
            }
        }
        Limit found = null;
        for (Layer layer : LAYERS) {
            found = found != null ? found : indexOf(layer, caller).named(name);
        }
        return found != null ? found : platform.meters().named(name);
    }

    /** Those of a caller's own numbers that are for limits of one level. */
    public OwnNumbers numbersOf(Caller caller, Level level) {
        return OwnNumbers.of(caller).only(name -> {
            Limit limit = limitNamed(name, caller);
            return limit != null && limit.level() == level;
        });
    }

    /** Tells of each number that a caller has brought and cannot have: the limit's name, and why. */
    public void checkNumbersOf(Caller caller, BiConsumer<String, String> tell) {
        OwnNumbers.of(caller)
                .mistakes(
                        (name, number) -> {
                            Limit limit = limitNamed(name, caller);
                            return limit != null
                                    ? platform.objectionTo(number, limit)
                                    : "the plan " + caller.plan() + " has no such limit, or that is unlimited";
                        },
                        tell);
    }

    private Tenant.Changes changesOf(Caller caller) {
        Tenant tenant = tenant(caller.tenant());
        return tenant == null ? Tenant.Changes.NONE : tenant.on(caller.plan());
    }

    private LimitIndex indexOf(Layer layer, Caller caller) {
        return switch (layer) {
            case IP -> platform.ip();
            case KEY -> platform.plans().getOrDefault(caller.plan(), LimitIndex.EMPTY);
            case ENDPOINT -> platform.endpoints();
        };
    }
}
