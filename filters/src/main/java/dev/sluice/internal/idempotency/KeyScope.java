package dev.sluice.internal.idempotency;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.Digests;
import dev.sluice.request.Caller;
import java.util.List;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Among whose requests a key has to be unique.
 *
 * @param owner names the key's record, together with the key
 * @param credentials a digest of those that alone may have the response; null if everyone in the scope may
 */
record KeyScope(List<String> owner, @Nullable String credentials) {

    private static final Pattern UUID =
            Pattern.compile("(?!0{8}-0{4}-0{4})\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");
    private static final Pattern SEPARATORS = Pattern.compile("[^\\p{Alnum}]+");

    /** Words and numbers, also run together as in {@code createOrder1042}, or a compact time. */
    private static final Pattern PLAIN = Pattern.compile(
            "(?!(?=.*[a-f])\\p{XDigit}{16,}$)"
                    + "(?:(?:[A-Z]?[a-z]{3,19}+(?![a-z])|\\d{1,19}+(?!\\d))++|(?:[A-Z]?[a-z]{0,2}|[A-Z]{0,19})\\d{0,19}|\\d{8}T\\d{6,9}Z?)");

    private static final int FEWEST_RANDOM_CHARACTERS = 12;
    private static final int DIGEST_LENGTH = 12;

    /**
     * The scope of a request's key; null if nothing tells its caller from others. A retry may come with a refreshed token
     * or another cookie, so credentials are the last resort.
     */
    static @Nullable KeyScope of(Caller caller, List<String> credentials, String key) {
        if (caller.tenant() != null || caller.user() != null) {
            String user = requireNonNullElse(caller.user(), "");
            // Beside a tenant's key, a token may be valid in one attempt and expired in the other.
            return caller.tenant() != null && isUnguessable(key)
                    ? new KeyScope(
                            List.of("caller", caller.tenant(), ""), user.isEmpty() ? null : digestOf(List.of(user)))
                    : new KeyScope(List.of("caller", requireNonNullElse(caller.tenant(), ""), user), null);
        }

        if (isUnguessable(key)) {
            return new KeyScope(List.of("anyone"), digestOf(credentials));
        }
        return credentials.isEmpty() ? null : new KeyScope(List.of("credentials", Digests.of(credentials)), null);
    }

    /** Whether it looks random, so that two callers would not both think of it. Words, dates and counts do not. */
    static boolean isUnguessable(String key) {
        return UUID.matcher(key).find()
                || SEPARATORS
                                .splitAsStream(key)
                                .filter(part -> !PLAIN.matcher(part).matches())
                                .mapToInt(String::length)
                                .sum()
                        >= FEWEST_RANDOM_CHARACTERS;
    }

    private static String digestOf(List<String> credentials) {
        return Digests.of(credentials).substring(0, DIGEST_LENGTH);
    }
}
