package dev.sluice.internal.admin;

import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.store.JsonStore;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.request.Caller;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The keys that format version 1 kept for billing, by which the usage of a tenant is found that was deleted before the
 * {@link TenantDirectory} saw it.
 */
public final class FormerKeys {

    record Seen(String tenant, String key, String plan) {}

    record Index(List<Seen> keys) {}

    private final JsonStore documents;

    public FormerKeys(KeyValueStore documents) {
        this.documents = new JsonStore(documents);
    }

    /** Those that the policy lacks. Throws a {@link StoreException}. */
    List<Caller> missingFrom(Policy policy) {
        Set<List<String>> present = policy.keys().stream()
                .map(key -> List.of(key.tenant(), key.id()))
                .collect(Collectors.toSet());
        return documents.read("keys", Index.class).map(Index::keys).orElse(List.of()).stream()
                .filter(key -> !present.contains(List.of(key.tenant(), key.key())))
                .map(key -> policy.enrol(Caller.ofKey(key.tenant(), key.plan(), key.key())))
                .toList();
    }
}
