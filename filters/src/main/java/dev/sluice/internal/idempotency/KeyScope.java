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

    private static final Pattern UUID = Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");
    private static final Pattern SEPARATORS = Pattern.compile("[^\\p{Alnum}]+");
    private static final Pattern WORD_OR_NUMBER = Pattern.compile("(?=.{0,19}$)([A-Z]?[a-z]*|[A-Z]*)\\d*");
    private static final int FEWEST_RANDOM_CHARACTERS = 12;
    private static final int DIGEST_LENGTH = 12;

    /**
     * The scope of a request's key; null if nothing tells its caller from others. A retry may come with a refreshed token
     * or another cookie, so credentials are the last resort.
     */
    static @Nullable KeyScope of(Caller caller, List<String> credentials, String key) {
        if (caller.tenant() != null || caller.user() != null) {
            return new KeyScope(
                    List.of("caller", requireNonNullElse(caller.tenant(), ""), requireNonNullElse(caller.user(), "")),
                    null);
        }
        String digest = Digests.of(credentials);
        if (isUnguessable(key)) {
            return new KeyScope(List.of("anyone"), digest.substring(0, DIGEST_LENGTH));
        }
        return credentials.isEmpty() ? null : new KeyScope(List.of("credentials", digest), null);
    }

    /** Whether it looks random, so that two callers would not both think of it. Words, dates and counts do not. */
    static boolean isUnguessable(String key) {
        return UUID.matcher(key).find()
                || SEPARATORS
                                .splitAsStream(key)
                                .filter(part -> !WORD_OR_NUMBER.matcher(part).matches())
                                .mapToInt(String::length)
                                .sum()
                        >= FEWEST_RANDOM_CHARACTERS;
    }
}
