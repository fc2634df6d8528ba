package dev.sluice.internal.policy;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One entry of a tenant's {@code keys}. Entries with one id are one key in rotation.
 *
 * @param sha256 in lower-case hex
 */
public record ApiKey(
        String tenant, String id, String sha256, @Nullable Instant expires, Origin origin) {

    public boolean isValidAt(Instant now) {
        return expires == null || now.isBefore(expires);
    }
}
