package dev.sluice.internal.keys;

import static java.util.Objects.requireNonNullElse;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Checks what "active" leaves open. An OAuth server says that of every token that it has issued, whatever it is for.
 *
 * @param audiences of which an answer has to name one; none for any
 * @param clock gives microseconds since the Unix epoch
 */
record TokenValidity(List<String> audiences, LongSupplier clock) {

    /** Where RFC 7662, Hydra and Keycloak name the kind of a token. */
    private static final List<String> KINDS = List.of("token_type", "token_use", "typ");

    private static final Pattern NOT_FOR_ACCESS = Pattern.compile("(?i).*\\b(refresh|offline|id)([_ -]?token)?");
    private static final Pattern SECONDS = Pattern.compile("\\d{1,20}(\\.\\d+(E\\d{1,2})?)?");
    private static final long CLOCK_SKEW = TimeUnit.MINUTES.toMicros(1);

    /** Why an active token is not known to be valid here, in words that quote nothing of it; null if it is. */
    @Nullable
    String doubtAbout(Map<String, Object> answer) {
        Object audience = answer.get("aud");
        if (!audiences.isEmpty()
                && (audience == null
                        || Collections.disjoint(
                                audiences,
                                audience instanceof List<?> list
                                        ? list.stream().map(String::valueOf).toList()
                                        : List.of(audience)))) {
            return "its aud names none of the audiences that are set";
        }
        if (KINDS.stream()
                .anyMatch(kind ->
                        NOT_FOR_ACCESS.matcher(String.valueOf(answer.get(kind))).matches())) {
            return "it is a refresh token or an ID token";
        }
        if (answer.get("cnf") instanceof Map<?, ?> binding && !binding.isEmpty()) {
            return "it is bound by cnf to a key or a certificate, which Sluice cannot check";
        }
        if (Stream.of("exp", "nbf").anyMatch(name -> answer.get(name) != null && microsOf(answer.get(name)) == null)) {
            return "its exp or nbf is no time in Unix seconds";
        }
        return requireNonNullElse(microsOf(answer.get("nbf")), 0L) > clock.getAsLong() + CLOCK_SKEW
                ? "its nbf is still to come"
                : null;
    }

    /** When a token expires, in microseconds. */
    static long expiryOf(Map<String, Object> answer) {
        return requireNonNullElse(microsOf(answer.get("exp")), Long.MAX_VALUE);
    }

    /** Null if it is no time. One of thirteen digits is in milliseconds, and as seconds would never come. */
    private static @Nullable Long microsOf(@Nullable Object time) {
        if (time == null || !SECONDS.matcher(time.toString()).matches()) {
            return null;
        }
        double seconds = Double.parseDouble(time.toString());
        return seconds >= 1e12 && seconds < 1e13 ? null : Long.valueOf((long) (seconds * 1e6));
    }
}
