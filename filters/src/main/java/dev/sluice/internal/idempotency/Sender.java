package dev.sluice.internal.idempotency;

import dev.sluice.internal.policy.Digests;
import dev.sluice.request.Caller;
import java.util.List;

/**
 * Who sent the first request with a key, in short digests. A part that was not known is empty.
 *
 * @param owner the tenant or, if there is none, the user
 */
record Sender(String owner, String user, String credentials) {

    private static final int DIGEST_LENGTH = 8;

    static Sender of(KeyedRequest request) {
        Caller caller = request.caller();
        String user = caller.user() == null ? "" : digestOf(List.of("user", caller.user()));
        return new Sender(
                caller.tenant() == null ? user : digestOf(List.of("tenant", caller.tenant())),
                user,
                digestOf(request.credentials()));
    }

    boolean isKnown() {
        return !owner.isEmpty();
    }

    /** Whether a later sender may have the response. */
    boolean shares(Sender later) {
        return isKnown()
                ? owner.equals(later.owner) && (user.isEmpty() || user.equals(later.user))
                : credentials.equals(later.credentials);
    }

    private static String digestOf(List<String> parts) {
        return Digests.of(parts).substring(0, DIGEST_LENGTH);
    }
}
