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

    private static final char BEFORE_THE_USER = '~';
    private static final int DIGITS_OF_A_USER = 16;

    /** The id of a token that an OAuth app holds for one of its users, who must not share counters with the others. */
    public static String idOf(String app, String user) {
        return app + BEFORE_THE_USER + Digests.ofKey(user).substring(0, DIGITS_OF_A_USER);
    }

    /** The app in such an id. Any other id stays as it is. */
    public static String withoutUser(String id) {
        int end = id.length() - DIGITS_OF_A_USER - 1;
        return end > 0 && id.charAt(end) == BEFORE_THE_USER ? id.substring(0, end) : id;
    }

    public boolean isValidAt(Instant now) {
        return expires == null || now.isBefore(expires);
    }
}
