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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Everything that the policy files say, compiled. A request reads one snapshot from start to end. */
public final class Policy {

    private static final LimitIndex NO_LIMITS = new LimitIndex(List.of());

    public static final Policy EMPTY = new Policy(
            new Platform(
                    NO_LIMITS, Map.of(), NO_LIMITS, NO_LIMITS, false, null, ZoneOffset.UTC, List.of(), Visibility.FULL),
            List.of(),
            List.of(),
            "");

    private final Platform platform;
    private final Map<String, Tenant> tenants = new LinkedHashMap<>();
    private final Map<String, ApiKey> keys = new HashMap<>();
    private final boolean ipLayerNeedsCaller;
    private final String version;

    public Policy(Platform platform, List<Tenant> tenants, List<ApiKey> keys, String version) {
        this.version = version;
        this.platform = platform;
        tenants.forEach(tenant -> this.tenants.put(tenant.name(), tenant));
        keys.forEach(key -> this.keys.put(key.sha256(), key));
        this.ipLayerNeedsCaller = Stream.concat(
                        platform.ip().all().stream(), tenants.stream().flatMap(tenant -> tenant.limits().stream()))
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
        return Collections.unmodifiableCollection(keys.values());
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
                        shared.map(LimitIndex::all), tenants.values().stream().map(Tenant::limits))
                .flatMap(List::stream);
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
        ApiKey key = keys.get(sha256);
        return key != null && key.isValidAt(now)
                ? enrol(Caller.ofKey(key.tenant(), Caller.ANONYMOUS_PLAN, key.id()))
                : null;
    }

    /** Puts a caller who was identified elsewhere on a plan that exists: its tenant's, its own, or else anonymous. */
    public Caller enrol(Caller caller) {
        Tenant tenant = tenantOf(caller);
        if (tenant != null) {
            return tenant.enrol(caller);
        }
        return hasPlan(caller.plan()) ? caller : caller.withPlan(Caller.ANONYMOUS_PLAN);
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

    /** The limits of a layer that cover the request, as the caller's tenant has them. Meters are in the key layer. */
    public List<Limit> limits(Layer layer, Request request, Caller caller) {
        List<Limit> limits = indexOf(layer, caller).covering(request, caller);
        Tenant tenant = tenantOf(caller);
        if (tenant != null) {
            limits.removeIf(tenant::changes);
            for (Limit limit : tenant.limits()) {
                if (limit.layer() == layer && limit.covers(request, caller)) {
                    limits.add(limit);
                }
            }
        }
        if (layer == Layer.KEY && !platform.meters().all().isEmpty()) {
            limits.addAll(platform.meters().covering(request, caller));
        }
        return limits;
    }

    /** Every limit and meter that the caller could meet, whatever it asks for. */
    public List<Limit> limitsOf(Caller caller) {
        Tenant tenant = tenantOf(caller);
        Stream<Limit> shared = Stream.of(Layer.values()).flatMap(layer -> indexOf(layer, caller).all().stream());
        Stream<Limit> own = tenant == null
                ? shared
                : Stream.concat(shared.filter(limit -> !tenant.changes(limit)), tenant.limits().stream());
        return Stream.concat(own, platform.meters().all().stream().filter(meter -> caller.tenant() != null))
                .toList();
    }

    private LimitIndex indexOf(Layer layer, Caller caller) {
        return switch (layer) {
            case IP -> platform.ip();
            case KEY -> platform.plans().getOrDefault(caller.plan(), NO_LIMITS);
            case ENDPOINT -> platform.endpoints();
        };
    }

    private @Nullable Tenant tenantOf(Caller caller) {
        return caller.tenant() == null ? null : tenants.get(caller.tenant());
    }
}
