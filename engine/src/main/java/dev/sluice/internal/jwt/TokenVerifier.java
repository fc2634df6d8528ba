package dev.sluice.internal.jwt;

import java.util.Map;
import reactor.core.publisher.Mono;

/** Verifies bearer tokens. It names no type of Spring Security, which an app without JWTs need not have. */
public interface TokenVerifier {

    /** Whether a token is of the kind that is verified here. */
    boolean takes(String token);

    /** The token's claims; empty if it is of another kind, or fails verification. */
    Mono<Map<String, Object>> verify(String token);
}
