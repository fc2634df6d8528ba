package dev.sluice.internal.admin;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.sluice.internal.limiter.LocalLimit;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.response.Waits;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Map;
import java.util.UUID;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;

/**
 * Compares tokens in constant time, and lets each address make only so many wrong guesses. Whoever has shown the right token gets a
 * pass. With that, others' guesses from the same address, as through a port-forward, do not lock them out.
 */
public final class TokenCheck {

    private final byte[] digest;
    private final LocalLimit guesses;
    private final String pass = UUID.randomUUID().toString();

    public TokenCheck(String token, LongSupplier clock) {
        this.guesses = new LocalLimit(10, Duration.ofMinutes(10), 10, clock);
        this.digest = digestOf(token);
    }

    String pass() {
        return pass;
    }

    /** The answer to a wrong token; null for the right one. An address that has no guesses left is not told even that. */
    synchronized @Nullable Refusal refusalOf(String guess, @Nullable String shownPass, String network) {
        boolean isRight = MessageDigest.isEqual(digest, digestOf(guess));
        // The pass is compared whatever the guess, or the time taken would tell a right guess.
        boolean hasThePass = shownPass != null && MessageDigest.isEqual(digestOf(pass), digestOf(shownPass));
        if (isRight && hasThePass) {
            return null;
        }
        long waitMicros = guesses.waitMicros(network);
        if (waitMicros > 0) {
            long wait = Waits.seconds(waitMicros);
            return Refusal.plain(
                    HttpStatus.TOO_MANY_REQUESTS,
                    Map.of(HttpHeaders.RETRY_AFTER, Long.toString(wait)),
                    "Too many wrong tokens. Try again in " + Phrases.duration(wait) + ".");
        }
        if (isRight) {
            return null;
        }
        guesses.charge(network);
        return unauthorized("The admin token is wrong.");
    }

    static Refusal unauthorized(String detail) {
        return Refusal.plain(HttpStatus.UNAUTHORIZED, Map.of(HttpHeaders.WWW_AUTHENTICATE, "Bearer"), detail);
    }

    /** A token's digest. Digests have one length, so the time does not tell the token's either. */
    private static byte[] digestOf(String token) {
        return Digests.ofKey(token).getBytes(US_ASCII);
    }
}
