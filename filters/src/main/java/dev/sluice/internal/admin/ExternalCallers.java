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
public record ExternalCallers(
        @Nullable TenantDirectory directory, @Nullable KeyCache cache) {
    /** What a command knows without a gateway. */
    public static final ExternalCallers NOBODY = new ExternalCallers(null, null);

    /** A tenant as it was last seen; null if it has not been. */
    @Nullable
    Caller tenant(String name) {
        Account account = directory == null ? null : directory.account(name);
        return account == null ? null : account.asCaller();
    }

    Set<String> tenants() {
        return directory == null ? Set.of() : directory.recentPlans().keySet();
    }

    List<String> keysOf(String tenant) {
        return directory == null ? List.of() : directory.keysOf(tenant);
    }

    @Nullable
    Caller ownerOfHash(String sha256) {
        return cache == null ? null : cache.known(sha256);
    }
}
