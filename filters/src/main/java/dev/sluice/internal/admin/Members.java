package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.billing.SeenMember;
import dev.sluice.internal.billing.SeenNumbers;
import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.OwnNumbers;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.request.Caller;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;

/** One tenant's keys and teams: those of its file, and those that requests have shown. Each is a caller with its numbers. */
final class Members {

    private final Policy policy;
    private final Caller tenant;
    private final Set<String> inItsFile;
    private final SortedMap<String, SeenMember> keys = new TreeMap<>();
    private final SortedMap<String, SeenMember> teams = new TreeMap<>();

    /** Takes the ids of the keys whose hash is in its file. */
    Members(Policy policy, Caller tenant, Set<String> inItsFile, List<SeenMember> seen) {
        this.policy = policy;
        this.tenant = tenant;
        this.inItsFile = inItsFile;
        seen.forEach(member -> (member.key() == null ? teams : keys)
                .putIfAbsent(requireNonNull(member.key() == null ? member.team() : member.key()), member));
        inItsFile.forEach(id -> keys.putIfAbsent(id, new SeenMember(id, null, null)));
        Stream.ofNullable(policy.tenant(tenant.tenant()))
                .flatMap(file -> Stream.concat(file.teams().values().stream(), file.keys().values().stream()))
                .flatMap(member -> Stream.ofNullable(member.team()))
                .forEach(team -> teams.putIfAbsent(team, new SeenMember(null, team, null)));
    }

    /** A caller for each key. */
    List<Caller> eachKey() {
        return keys.keySet().stream().map(id -> caller(id, null)).toList();
    }

    /** If a caller's key is an OAuth app, a caller for each of its users, or for the one that is named. */
    List<Caller> usersOf(Caller app, @Nullable String user) {
        String id = requireNonNull(app.key());
        return keys.containsKey(id) && user == null
                ? List.of()
                : keys.keySet().stream()
                        .filter(key ->
                                user == null ? ApiKey.withoutUser(key).equals(id) : key.equals(ApiKey.idOf(id, user)))
                        .map(key -> caller(key, null))
                        .toList();
    }

    /** A caller without a key for each team. */
    List<Caller> eachTeam() {
        return teams.keySet().stream().map(team -> caller(null, team)).toList();
    }

    /** The caller with a key, in a team, or both. A key is in the team that it was last seen in, unless another is named. */
    Caller caller(@Nullable String key, @Nullable String team) {
        SeenMember ofKey = key == null ? null : keys.get(key);
        Caller caller = policy.enrol(tenant.withKey(key).withTeam(team != null || ofKey == null ? team : ofKey.team()));
        SeenMember ofTeam = caller.team() == null ? null : teams.get(caller.team());
        return caller.withLimits(Stream.of(ofKey, ofTeam)
                .filter(Objects::nonNull)
                .map(member -> SeenNumbers.read(member.numbers()))
                .reduce(OwnNumbers.of(tenant), OwnNumbers::over));
    }

    /** An id from elsewhere keeps its letter case. Only for a tenant whose keys are all in its file is an unknown one surely a mistake. */
    String keyId(String typed) {
        if (inItsFile.contains(Tenant.label(typed))) {
            return Tenant.label(typed);
        }
        Optional<String> known = keys.containsKey(typed)
                ? Optional.of(typed)
                : keys.keySet().stream()
                        .flatMap(id -> Stream.of(id, ApiKey.withoutUser(id)))
                        .filter(typed::equalsIgnoreCase)
                        .findFirst();
        Tenant file = policy.tenant(tenant.tenant());
        if (known.isEmpty()
                && file != null
                && file.plan() != null
                && keys.keySet().equals(inItsFile)
                && !file.keys().containsKey(Tenant.label(typed))) {
            // What was typed may be the key itself, so it is not repeated.
            throw new AdminException(
                    HttpStatus.NOT_FOUND, "Unknown key id; " + Phrases.suggestion(Tenant.label(typed), inItsFile));
        }
        return known.orElse(typed);
    }

    /** A team that is in no file and has not called is taken on trust only if {@code mayBeNew}. */
    String team(String typed, boolean mayBeNew) {
        String name = teams.containsKey(Tenant.label(typed)) ? Tenant.label(typed) : typed.toLowerCase(Locale.ROOT);
        if (!mayBeNew && !teams.containsKey(name)) {
            throw new AdminException(
                    HttpStatus.NOT_FOUND,
                    AdminException.unknown("team", name, teams.keySet()).getMessage()
                            + (Phrases.nearest(name, teams.keySet()) == null ? ". For" : " For")
                            + " one that has not called yet, add --plan");
        }
        return name;
    }
}
