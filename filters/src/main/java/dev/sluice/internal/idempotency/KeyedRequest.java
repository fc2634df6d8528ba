package dev.sluice.internal.idempotency;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.Digests;
import dev.sluice.request.Caller;
import java.util.List;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A request that has a key, and the records that the key may have. A retry can come with a refreshed token, an expired one
 * or another cookie, so an unguessable key has one record whoever sends it.
 *
 * @param credentials each header that tells callers apart, as its name, a colon and its value
 */
record KeyedRequest(String key, Caller caller, List<String> credentials, String address) {

    private static final Pattern UUID =
            Pattern.compile("(?!0{8}-0{4}-0{4})\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");
    private static final Pattern SEPARATORS = Pattern.compile("[^\\p{Alnum}]+");

    /** Words and numbers, also run together as in {@code createOrder1042}, or a compact time. */
    private static final Pattern PLAIN = Pattern.compile(
            "(?!(?=.*[a-f])\\p{XDigit}{16,}$)"
                    + "(?:(?:[A-Z]?[a-z]{3,19}+(?![a-z])|\\d{1,19}+(?!\\d))++|(?:[A-Z]?[a-z]{0,2}|[A-Z]{0,19})\\d{0,19}|\\d{8}T\\d{6,9}Z?)");

    private static final int MIN_RANDOM_CHARACTERS = 12;

    /** The record that everyone with this key meets; null if others could think of the key too. */
    @Nullable
    RecordCipher sharedRecord() {
        return isUnguessable(key) ? RecordCipher.of(List.of("anyone"), key) : null;
    }

    /** The record that only this caller meets; null if nothing tells it from others. */
    @Nullable
    RecordCipher ownRecord() {
        if (caller.tenant() != null || caller.user() != null) {
            String user = caller.tenant() != null && isUnguessable(key) ? "" : requireNonNullElse(caller.user(), "");
            return RecordCipher.of(List.of("caller", requireNonNullElse(caller.tenant(), ""), user), key);
        }
        return credentials.isEmpty() || isUnguessable(key)
                ? null
                : RecordCipher.of(List.of("credentials", Digests.of(credentials)), key);
    }

    /** The record of format version 1, which belongs to the exact credentials; null if there are none. */
    @Nullable
    RecordCipher version1Record() {
        return credentials.isEmpty() ? null : RecordCipher.ofVersion1(credentials, key);
    }

    /** Whether its repeats can be told from other callers' requests. */
    boolean canBeRecorded() {
        return caller.tenant() != null || caller.user() != null || !credentials.isEmpty() || isUnguessable(key);
    }

    /** Whether it looks random, so that two callers would not both think of it. Words, dates and counts do not. */
    static boolean isUnguessable(String key) {
        return UUID.matcher(key).find()
                || SEPARATORS
                                .splitAsStream(key)
                                .filter(part -> !PLAIN.matcher(part).matches())
                                .mapToInt(String::length)
                                .sum()
                        >= MIN_RANDOM_CHARACTERS;
    }
}
