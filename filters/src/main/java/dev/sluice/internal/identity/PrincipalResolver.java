package dev.sluice.internal.identity;

import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.request.Caller;
import java.security.Principal;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.security.authentication.AuthenticationTrustResolver;
import org.springframework.security.authentication.AuthenticationTrustResolverImpl;
import org.springframework.security.core.Authentication;
import org.springframework.security.oauth2.core.ClaimAccessor;
import org.springframework.security.oauth2.core.OAuth2AuthenticatedPrincipal;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Finds the user: the host app's principal, or else the subject of a verified JWT. */
public final class PrincipalResolver {

    private static final AuthenticationTrustResolver TRUST = new AuthenticationTrustResolverImpl();

    private final @Nullable JwtVerifier tokens;
    private final String tenantClaim;
    private final String planClaim;
    private final String defaultPlan;

    public PrincipalResolver(@Nullable JwtVerifier tokens, String tenantClaim, String planClaim, String defaultPlan) {
        this.tokens = tokens;
        this.tenantClaim = tenantClaim;
        this.planClaim = planClaim;
        this.defaultPlan = defaultPlan;
    }

    /** Whether a request could have a user. Most cannot, and then need no further steps. */
    boolean mayFind(ServerWebExchange exchange, List<String> bearerTokens) {
        return (tokens != null && !bearerTokens.isEmpty()) || !Mono.empty().equals(exchange.getPrincipal());
    }

    Mono<Caller> identify(ServerWebExchange exchange, List<String> bearerTokens, Policy policy) {
        return exchange.<Principal>getPrincipal()
                .mapNotNull(principal -> ofPrincipal(principal, policy))
                .switchIfEmpty(Mono.defer(() -> ofTokens(bearerTokens, policy)));
    }

    private @Nullable Caller ofPrincipal(Principal principal, Policy policy) {
        Map<String, Object> attributes = Map.of();
        if (principal instanceof Authentication authentication) {
            // Spring Security's anonymous principal has one name for everybody, who would then share one counter.
            if (!TRUST.isAuthenticated(authentication)) {
                return null;
            }
            if (authentication.getPrincipal() instanceof ClaimAccessor token) {
                attributes = token.getClaims();
            } else if (authentication.getPrincipal() instanceof OAuth2AuthenticatedPrincipal introspected) {
                attributes = introspected.getAttributes();
            }
        }
        return caller(principal.getName(), attributes, policy);
    }

    private Mono<Caller> ofTokens(List<String> bearerTokens, Policy policy) {
        if (tokens == null || bearerTokens.isEmpty()) {
            return Mono.empty();
        }
        // Upstreams differ in which they would believe, and each would cost a signature check.
        if (bearerTokens.size() > 1 && bearerTokens.stream().distinct().count() > 1) {
            throw new UncountableRequestException("The request has two different bearer tokens. Send one.");
        }
        return tokens.verify(bearerTokens.get(0)).mapNotNull(jwt -> caller(jwt.getSubject(), jwt.getClaims(), policy));
    }

    private @Nullable Caller caller(@Nullable String name, Map<String, Object> attributes, Policy policy) {
        if (name == null || name.isBlank()) {
            return null;
        }
        String issuer = text(attributes.get("iss"));
        String plan = text(attributes.get(planClaim));
        return policy.enrol(new Caller(
                text(attributes.get(tenantClaim)),
                plan != null && policy.hasPlan(plan) ? plan : defaultPlan,
                null,
                issuer == null ? name : issuer + " " + name));
    }

    private static @Nullable String text(@Nullable Object claim) {
        return claim == null
                        || claim instanceof Collection
                        || claim instanceof Map
                        || claim.toString().isBlank()
                ? null
                : claim.toString();
    }
}
