package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Level;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.LimitNumber;
import dev.sluice.internal.policy.OwnNumbers;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Platform;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.internal.policy.load.Value.Text;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads one tenant's {@code teams} and {@code keys}. */
final class MemberReader {

    static final List<String> TEAM_FIELDS = List.of("limits");
    static final List<String> KEY_FIELDS = List.of("id", "sha256", "expires", "team", "limits");

    private static final Pattern SHA256 = Pattern.compile("\\p{XDigit}{64}");
    private static final Set<String> HASHES_OF_NOTHING = Set.of(Digests.ofKey(""), Digests.ofKey("\n"));

    private final Problems problems;
    private final @Nullable Platform platform;
    private final Map<String, Tenant.Changes> changes;
    private final Map<String, Tenant.Member> teams = new HashMap<>();
    private final Map<String, Tenant.Member> keys = new HashMap<>();
    private final Map<String, ApiKey> byHash = new LinkedHashMap<>();

    /** Takes the tenant's changes on each plan that it can be on. Without any, it checks only how numbers are written. */
    MemberReader(Problems problems, @Nullable Platform platform, Map<String, Tenant.Changes> changes) {
        this.problems = problems;
        this.platform = platform;
        this.changes = changes;
    }

    /** Whether the tenant has keys that no service is asked about. */
    static boolean hasHashes(Fields tenant) {
        return Problems.items(tenant.get("keys")).stream()
                .anyMatch(item -> item instanceof Fields key && key.has("sha256"));
    }

    void read(Fields tenant, String name) {
        problems.entries(tenant.get("teams"), "teams by name, as in research: {limits: {hourly: 500/h}}")
                .forEach(this::readTeam);
        Problems.items(tenant.get("keys")).forEach(item -> readKey(item, name));
    }

    Map<String, Tenant.Member> teams() {
        return Map.copyOf(teams);
    }

    Map<String, Tenant.Member> keys() {
        return Map.copyOf(keys);
    }

    List<ApiKey> apiKeys() {
        return List.copyOf(byHash.values());
    }

    private void readTeam(String written, Value value) {
        String name = problems.read(new Text(value.location(), written), Syntax::label);
        if (value instanceof Fields fields
                && !fields.has("limits")
                && fields.entries().keySet().stream()
                        .anyMatch(field -> !limitsNamed(field).isEmpty())) {
            problems.error(value.location(), "put a team's numbers under limits, as in {limits: {hourly: 500/h}}");
            return;
        }
        Fields team = value.isBlank() ? null : problems.fields(value, TEAM_FIELDS, "{limits: {NAME: RATE}}");
        if (name != null
                && teams.put(
                                name,
                                new Tenant.Member(name, numbers(team == null ? null : team.get("limits"), Level.TEAM)))
                        != null) {
            problems.error(value.location(), "duplicate team; letter case does not tell names apart");
        }
    }

    /** An entry without a hash is about the key of that id in the key service. */
    private void readKey(Value item, String tenant) {
        Fields entry = problems.fields(item, KEY_FIELDS, "{id: NAME, sha256: HASH}, as `sluice key` prints it");
        if (entry == null) {
            return;
        }
        String id = problems.read(problems.required(entry, "id", "a name for the key"), Syntax::label);
        boolean isMember = entry.has("team") || entry.has("limits");
        String hash = hash(
                isMember && !entry.has("expires")
                        ? entry.get("sha256")
                        : problems.required(entry, "sha256", "the key's SHA-256, as `sluice key` prints it"));
        Instant expires = problems.read(entry.get("expires"), Syntax::expiry);
        if (id != null && hash != null) {
            ApiKey first = byHash.putIfAbsent(
                    hash, new ApiKey(tenant, id, hash, expires, item.location().origin()));
            if (first != null) {
                problems.error(
                        item.location(),
                        "duplicate key; the same hash is on line "
                                + first.origin().line());
            }
        }
        if (id != null && isMember) {
            Tenant.Member member =
                    new Tenant.Member(teamOf(entry.get("team")), numbers(entry.get("limits"), Level.KEY));
            Tenant.Member first = keys.putIfAbsent(id, member);
            if (first != null && !first.equals(member)) {
                problems.error(
                        item.location(),
                        "entries with one id are one key; give its team and limits in one of them, or the same in each");
            }
        }
    }

    private @Nullable String teamOf(@Nullable Value written) {
        String team = problems.read(written, Syntax::label);
        String similar =
                team == null || teams.containsKey(team) ? null : Phrases.nearest(team, new TreeSet<>(teams.keySet()));
        if (similar != null) {
            problems.warn(
                    requireNonNull(written).location(),
                    "this team is not under teams; did you mean " + Phrases.quoted(similar) + "?");
        }
        return team;
    }

    private OwnNumbers numbers(@Nullable Value written, Level level) {
        Map<String, LimitNumber> numbers = new HashMap<>();
        problems.entries(written, "numbers by the names of limits, as in {hourly: 500/h}")
                .forEach((name, value) -> {
                    if (value instanceof Fields) {
                        problems.error(
                                value.location(),
                                "a team or a key can change only a limit's count; write just that, as in 500/h");
                        return;
                    }
                    LimitNumber number = problems.read(
                            value,
                            text -> checked(
                                    LimitNumber.parse(text, value.location().origin()), name, level));
                    if (number != null && numbers.put(name.toLowerCase(Locale.ROOT), number) != null) {
                        problems.error(value.location(), "duplicate name; letter case does not tell names apart");
                    }
                });
        return OwnNumbers.of(numbers);
    }

    /** A number has to fit on each plan that has its limit. */
    private LimitNumber checked(LimitNumber number, String name, Level level) {
        if (platform == null || changes.isEmpty()) {
            return number;
        }
        List<Limit> limits = limitsNamed(name);
        if (limits.isEmpty()) {
            throw new IllegalArgumentException("the tenant has no such limit, or that is unlimited; "
                    + Phrases.suggestion(
                            name,
                            allLimits()
                                    .filter(limit -> limit.perTenant() && level.objectionTo(limit) == null)
                                    .map(Limit::name)
                                    .distinct()
                                    .toList()));
        }
        for (Limit limit : limits) {
            String why = platform.objectionTo(number, limit);
            if (why != null || level.objectionTo(limit) != null) {
                throw new IllegalArgumentException(why != null ? why : level.objectionTo(limit));
            }
        }
        return number;
    }

    private List<Limit> limitsNamed(String name) {
        return allLimits().filter(limit -> limit.name().equalsIgnoreCase(name)).toList();
    }

    private Stream<Limit> allLimits() {
        return platform == null
                ? Stream.empty()
                : changes.entrySet().stream()
                        .flatMap(plan -> platform.limitsOn(plan.getKey(), plan.getValue()).stream());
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
