package dev.sluice.internal.caller;

import dev.sluice.internal.jwt.TokenVerifier;
import dev.sluice.internal.keys.Claims;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.request.Caller;
import java.security.Principal;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Finds the user: the host app's principal, or else the subject of a verified JWT. */
public record PrincipalResolver(@Nullable TokenVerifier tokens, Claims claims) {

    /** Whether a token is one that is verified here, and so is not to be looked up. */
    boolean verifies(String token) {
        return tokens != null && tokens.takes(token);
    }

    /** Whether a request could have a user. Most cannot, and then need no further steps. */
    boolean mayFind(ServerWebExchange exchange, List<String> bearerTokens) {
        return (tokens != null && !bearerTokens.isEmpty()) || !Mono.empty().equals(exchange.getPrincipal());
    }

    Mono<Caller> identify(ServerWebExchange exchange, List<String> bearerTokens, Policy policy) {
        return exchange.<Principal>getPrincipal()
                .filter(principal -> !Authentications.isAnonymous(principal))
                .mapNotNull(principal -> caller(principal.getName(), Authentications.claimsOf(principal), policy))
                .switchIfEmpty(Mono.defer(() -> ofTokens(bearerTokens, policy)));
    }

    private Mono<Caller> ofTokens(List<String> bearerTokens, Policy policy) {
        if (tokens == null || bearerTokens.isEmpty()) {
            return Mono.empty();
        }
        // Upstreams differ in which they would believe, and each would cost a signature check.
        if (bearerTokens.size() > 1 && bearerTokens.stream().distinct().count() > 1) {
            throw new UncountableRequestException("The request has two different bearer tokens. Send one.");
        }
        return tokens.verify(bearerTokens.get(0))
                .mapNotNull(verified -> caller(Claims.text(verified.get("sub")), verified, policy));
    }

    private @Nullable Caller caller(@Nullable String name, Map<String, Object> attributes, Policy policy) {
        return name == null || name.isBlank() ? null : claims.enrol(claims.callerOf(attributes, name), policy);
    }
}
