package dev.sluice.internal.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.limiter.LocalLimit;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.response.Waits;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;

/**
 * Compares tokens in constant time, and lets each address make only so many wrong guesses. Whoever has shown a right token
 * gets a pass for it. With that, others' guesses from the same address, as through a port-forward, do not lock them out.
 */
public final class TokenCheck {

    /** A token that was shown. Each has a pass of its own, or the holder of one could guess the others without end. */
    static final class Accepted {
        private final AdminToken token;
        private final String pass = UUID.randomUUID().toString();
        private final byte[] digest;

        private Accepted(AdminToken token) {
            this.token = token;
            this.digest = digestOf(token.secret());
        }

        AdminToken token() {
            return token;
        }

        String pass() {
            return pass;
        }
    }

    /** An answer to a call without a right token. */
    static final class RefusedException extends RuntimeException {
        final transient Refusal refusal;

        RefusedException(Refusal refusal) {
            super(null, null, false, false);
            this.refusal = refusal;
        }
    }

    private final List<Accepted> tokens;
    private final LocalLimit guesses;

    public TokenCheck(List<AdminToken> tokens, LongSupplier clock) {
        this.guesses = new LocalLimit(10, Duration.ofMinutes(10), 10, clock);
        this.tokens = tokens.stream().map(Accepted::new).toList();
    }

    /** The token that a guess is. An address that has no guesses left is not told even that. */
    synchronized Accepted check(@Nullable String guess, @Nullable String shownPass, String network) {
        if (guess == null) {
            throw unauthorized("Send the admin token as Authorization: Bearer.");
        }
        byte[] digest = digestOf(guess);
        byte[] pass = requireNonNullElse(shownPass, "").getBytes(UTF_8);
        Accepted right = null;
        boolean hasItsPass = false;
        // Everything is compared whatever the guess, or the time taken would tell a right guess.
        for (Accepted one : tokens) {
            boolean isRight = MessageDigest.isEqual(one.digest, digest);
            boolean isItsPass = MessageDigest.isEqual(pass, one.pass.getBytes(UTF_8));
            right = isRight ? one : right;
            hasItsPass |= isRight && isItsPass;
        }
        long waitMicros = hasItsPass ? 0 : guesses.waitMicros(network);
        if (waitMicros > 0) {
            long wait = Waits.seconds(waitMicros);
            throw new RefusedException(Refusal.plain(
                    HttpStatus.TOO_MANY_REQUESTS,
                    Map.of(HttpHeaders.RETRY_AFTER, Long.toString(wait)),
                    "Too many wrong tokens. Try again in " + Phrases.duration(wait) + "."));
        }
        if (right == null) {
            guesses.charge(network);
            throw unauthorized("The admin token is wrong.");
        }
        return right;
    }

    private static RefusedException unauthorized(String detail) {
        return new RefusedException(
                Refusal.plain(HttpStatus.UNAUTHORIZED, Map.of(HttpHeaders.WWW_AUTHENTICATE, "Bearer"), detail));
    }

    /** Tokens are compared by their digests. Those have one length, so the time does not tell a token's either. */
    private static byte[] digestOf(String token) {
        return Digests.ofKey(token).getBytes(UTF_8);
    }
}
