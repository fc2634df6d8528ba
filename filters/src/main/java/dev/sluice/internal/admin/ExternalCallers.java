package dev.sluice.internal.admin;

import dev.sluice.internal.billing.Account;
import dev.sluice.internal.billing.TenantDirectory;
import dev.sluice.internal.keys.KeyCache;
import dev.sluice.internal.store.StoreException;
import dev.sluice.request.Caller;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The callers that the policy's files do not have, as commands find them. Its methods may throw a {@link StoreException}. */
public interface ExternalCallers {

    /** What a command knows without a gateway. */
    static ExternalCallers nobody() {
        return new ExternalCallers() {};
    }

    /** A tenant as it was last seen; null if it has not been. */
    default @Nullable Caller tenant(String name) {
        return null;
    }

    default Set<String> tenants() {
        return Set.of();
    }

    default List<String> keysOf(String tenant) {
        return List.of();
    }

    default @Nullable Caller ownerOfHash(String sha256) {
        return null;
    }

    static ExternalCallers in(TenantDirectory directory, @Nullable KeyCache cache) {
        return new ExternalCallers() {
            @Override
            public @Nullable Caller tenant(String name) {
                Account account = directory.account(name);
                return account == null ? null : account.asCaller();
            }

            @Override
            public Set<String> tenants() {
                return directory.recentPlans().keySet();
            }

            @Override
            public List<String> keysOf(String tenant) {
                return directory.keysOf(tenant);
            }

            @Override
            public @Nullable Caller ownerOfHash(String sha256) {
                return cache == null ? null : cache.known(sha256);
            }
        };
    }
}
