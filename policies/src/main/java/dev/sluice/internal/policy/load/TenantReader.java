package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.RateSyntax;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.policy.Visibility;
import dev.sluice.internal.policy.load.Definition.Home;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.internal.policy.load.Value.Text;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads one tenant's document. */
final class TenantReader {

    static final List<String> FIELDS =
            List.of("version", "tenant", "plan", "time-zone", "billing-day", "keys", "limits");
    static final List<String> KEY_FIELDS = List.of("id", "sha256", "expires");
    private static final Pattern SHA256 = Pattern.compile("\\p{XDigit}{64}");
    private static final Set<String> HASHES_OF_NOTHING = Set.of(Digests.ofKey(""), Digests.ofKey("\n"));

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
        String plan = problems.read(
                problems.required(fields, "plan", "one of the platform's plans"),
                text -> CoverageReader.plan(text, plans));
        if (platform != null && platform.platform().rejectsAnonymous() && Caller.ANONYMOUS_PLAN.equals(plan)) {
            problems.error(
                    requireNonNull(fields.get("plan")).location(),
                    "this plan is rejected, so all of the tenant's keys would get 401");
        }
        List<ApiKey> keys = keys(fields.get("keys"), requireNonNullElse(name, ""));

        ZoneId timeZone = problems.read(fields.get("time-zone"), Syntax::timeZone);
        Integer billingDay = problems.read(fields.get("billing-day"), Syntax::billingDay);
        List<Limit> own = new ArrayList<>();
        Set<String> changed = new HashSet<>();
        Map<String, Definition> known = platform == null || plan == null ? null : platform.definitionsFor(plan);
        for (Definition written : limits.definitions(fields.get("limits"), Layer.KEY, Home.TENANT, "")
                .values()) {
            Limit limit = known == null ? checkAlone(written) : limit(written, known);
            if (limit != null) {
                own.add(limit);
            }
            if (known != null && known.containsKey(written.key())) {
                changed.add(written.key());
            }
        }
        if (nameValue == null || name == null) {
            return null;
        }
        return new TenantEntry(
                new Tenant(
                        name,
                        requireNonNullElse(plan, ""),
                        timeZone,
                        billingDay,
                        List.copyOf(own),
                        Set.copyOf(changed),
                        nameValue.location().origin()),
                keys);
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
                    "a tenant can change only limits counted by key, tenant or user; this one is counted by "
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
        return limits.read(base.changedBy(written.fields()), written.fields());
    }

    /**
     * Checks a limit whose plan is unknown. Without its plan a limit may be a change that lacks fields, so only its
     * rate can be judged.
     */
    private @Nullable Limit checkAlone(Definition written) {
        Value rate = written.fields().get("limit");
        if (rate != null && !rate.is("unlimited")) {
            problems.read(rate, RateSyntax::rate);
        }
        return null;
    }

    private List<ApiKey> keys(@Nullable Value list, String tenant) {
        Map<String, ApiKey> keys = new LinkedHashMap<>();
        for (Value item : Problems.items(list)) {
            Fields entry = problems.fields(item, KEY_FIELDS, "{id: NAME, sha256: HASH}, as `sluice key` prints it");
            if (entry == null) {
                continue;
            }
            String id = problems.read(problems.required(entry, "id", "a name for the key"), Syntax::label);
            String hash = hash(problems.required(entry, "sha256", "the key's SHA-256, as `sluice key` prints it"));
            Instant expires = problems.read(entry.get("expires"), Syntax::expiry);
            if (id != null && hash != null) {
                ApiKey first = keys.putIfAbsent(
                        hash,
                        new ApiKey(tenant, id, hash, expires, item.location().origin()));
                if (first != null) {
                    problems.error(
                            item.location(),
                            "duplicate key; the same hash is on line "
                                    + first.origin().line());
                }
            }
        }
        return List.copyOf(keys.values());
    }

    /** Reads a key's digest. An error never repeats the value, which may be the key itself. */
    private @Nullable String hash(@Nullable Value value) {
        if (value == null) {
            return null;
        }
        if (!(value instanceof Text text && SHA256.matcher(text.text()).matches())) {
            problems.error(value.location(), "expected 64 hex digits: the key's SHA-256, not the key itself");
            return null;
        }
        String hash = text.text().toLowerCase(Locale.ROOT);
        if (HASHES_OF_NOTHING.contains(hash)) {
            problems.error(value.location(), "this is the SHA-256 of an empty line; expected that of a key");
        }
        return hash;
    }
}
