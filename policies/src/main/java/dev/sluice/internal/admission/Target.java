package dev.sluice.internal.admission;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.Digests;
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
 * What an intervention is about: an address range, a tenant, one of its keys, or one of its limits.
 *
 * @param keyHash if the key itself was named: the block then follows that entry, and ends when it is taken out
 * @param limitId tells apart limits of one name, and ends an override if its limit's period or {@code by} changes
 */
public record Target(
        @Nullable String ip,
        @Nullable String tenant,
        @Nullable String key,
        @Nullable String keyHash,
        @Nullable String limit,
        @Nullable String limitId) {
    public static Target ofRange(IPAddress range) {
        return new Target(range.toCanonicalString(), null, null, null, null, null);
    }

    public static Target ofCaller(String tenant, @Nullable String key, @Nullable String keyHash) {
        return new Target(null, tenant, key, keyHash, null, null);
    }

    public static Target ofLimit(String tenant, Limit limit) {
        return new Target(null, tenant, null, null, limit.name(), limit.id());
    }

    /** The same on every replica, so that a second intervention on one target replaces the first. */
    public String id() {
        List<String> parts = Stream.of(ip, tenant, key, keyHash, limitId)
                .map(part -> requireNonNullElse(part, ""))
                .toList();
        return Digests.ofKey(Digests.of(parts)).substring(0, 10);
    }

    /** Whether it is about this caller of its tenant. */
    boolean covers(Caller caller, Policy policy, Instant now) {
        if (keyHash == null) {
            return key == null || key.equals(caller.key());
        }
        Caller owner = policy.ownerOfHash(keyHash, now);
        return owner != null && Objects.equals(owner.key(), caller.key());
    }

    /** What is blocked, in the word that the client is told. */
    public String kind() {
        return ip != null ? "address" : key != null ? "key" : "account";
    }

    @Override
    public String toString() {
        return ip != null ? ip : tenant + (key != null ? ", key " + key : limit != null ? ", limit " + limit : "");
    }
}
