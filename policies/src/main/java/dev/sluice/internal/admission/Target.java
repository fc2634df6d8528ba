package dev.sluice.internal.admission;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Level;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.request.Caller;
import inet.ipaddr.IPAddress;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an intervention is about: an address range; or a tenant, one of its teams or one of its keys, and perhaps one limit.
 *
 * @param keyHash if the key itself was named: the block then follows that entry, and ends when it is taken out
 * @param limitId tells apart limits of one name, and ends an override if its limit's period or {@code by} changes
 */
public record Target(
        @Nullable String ip,
        @Nullable String tenant,
        @Nullable String team,
        @Nullable String key,
        @Nullable String keyHash,
        @Nullable String limit,
        @Nullable String limitId) {
    public static Target ofRange(IPAddress range) {
        return new Target(range.toCanonicalString(), null, null, null, null, null, null);
    }

    /** The caller's key if it has one, or else its team, or else its tenant. */
    public static Target ofCaller(Caller caller, @Nullable String keyHash) {
        return new Target(
                null, caller.tenant(), caller.key() == null ? caller.team() : null, caller.key(), keyHash, null, null);
    }

    public Target under(Limit overridden) {
        return new Target(ip, tenant, team, key, keyHash, overridden.name(), overridden.id());
    }

    public Level level() {
        return key != null ? Level.KEY : team != null ? Level.TEAM : Level.TENANT;
    }

    /** The same on every replica, so that a second intervention on one target replaces the first. */
    public String id() {
        List<String> parts = Stream.concat(Stream.of(ip, tenant, key, keyHash, limitId), Stream.ofNullable(team))
                .map(part -> requireNonNullElse(part, ""))
                .toList();
        return Digests.ofKey(Digests.of(parts)).substring(0, 10);
    }

    /** Whether it is about this caller of its tenant. */
    boolean covers(Caller caller, Policy policy, Instant now) {
        if (keyHash == null) {
            return names(caller);
        }
        Caller owner = policy.ownerOfHash(keyHash, now);
        return owner != null && Objects.equals(owner.key(), caller.key());
    }

    /** The same by team and id alone. The id of an OAuth app stands for each of its users. */
    boolean names(Caller caller) {
        String own = caller.key();
        return key == null
                ? team == null || team.equals(caller.team())
                : own != null && (key.equals(own) || key.equals(ApiKey.withoutUser(own)));
    }

    /** What is blocked, in the word that the client is told. */
    public String kind() {
        return ip != null ? "address" : key != null ? "key" : team != null ? "team" : "account";
    }

    @Override
    public String toString() {
        return ip != null
                ? ip
                : tenant
                        + (team == null ? "" : ", team " + team)
                        + (key == null ? "" : ", key " + key)
                        + (limit == null ? "" : ", limit " + limit);
    }
}
