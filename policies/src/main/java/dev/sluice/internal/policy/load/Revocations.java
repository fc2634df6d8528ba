package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.policy.ApiKey;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The keys of a last good version that its file has since dropped, or made to expire sooner. An error holds back all
 * other changes, and never these.
 *
 * @param ends when each key ends, by its hash; the epoch for one that is gone
 * @param noticed when the latest of them was
 */
public record Revocations(Map<String, Instant> ends, Instant noticed) {

    static final Revocations NONE = new Revocations(Map.of(), Instant.EPOCH);

    public Revocations {
        ends = Map.copyOf(ends);
        requireNonNull(noticed);
    }

    /** These, and what the documents that have taken a version's place revoke of its keys. */
    Revocations and(List<ApiKey> keys, List<TenantDocument> successors, Instant now) {
        Map<String, Instant> more = new HashMap<>(ends);
        for (ApiKey key : keys) {
            if (successors.stream()
                    .allMatch(document ->
                            document.hashes() != null && !document.hashes().contains(key.sha256()))) {
                more.put(key.sha256(), Instant.EPOCH);
            }
            successors.stream()
                    .flatMap(document -> document.keys().stream())
                    .filter(later -> later.sha256().equals(key.sha256())
                            && later.expires() != null
                            && key.isValidAt(later.expires()))
                    .forEach(later -> more.put(key.sha256(), requireNonNull(later.expires())));
        }
        return more.equals(ends) ? this : new Revocations(more, now);
    }

    List<ApiKey> applyTo(List<ApiKey> keys) {
        return keys.stream()
                .filter(key -> !Instant.EPOCH.equals(ends.get(key.sha256())))
                .map(key -> new ApiKey(
                        key.tenant(),
                        key.id(),
                        key.sha256(),
                        ends.getOrDefault(key.sha256(), key.expires()),
                        key.origin()))
                .toList();
    }
}
