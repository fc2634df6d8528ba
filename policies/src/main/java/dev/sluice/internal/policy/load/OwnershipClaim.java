package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.Tenant;

/** A document's claim to something that only one tenant can have. */
record OwnershipClaim(Subject subject, String document, String tenant, Origin origin) {
    /** A tenant's name, or a key's hash. */
    record Subject(String kind, String value) {
        static Subject ofName(Tenant tenant) {
            return new Subject("tenant", tenant.name());
        }

        static Subject ofKey(ApiKey key) {
            return new Subject("key", key.sha256());
        }
    }

    boolean isKey() {
        return subject.kind().equals("key");
    }
}
