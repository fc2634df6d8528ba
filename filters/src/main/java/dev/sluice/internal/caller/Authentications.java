package dev.sluice.internal.caller;

import java.security.Principal;
import java.util.Map;
import org.springframework.security.authentication.AuthenticationTrustResolver;
import org.springframework.security.authentication.AuthenticationTrustResolverImpl;
import org.springframework.security.core.Authentication;
import org.springframework.security.oauth2.core.ClaimAccessor;
import org.springframework.security.oauth2.core.OAuth2AuthenticatedPrincipal;
import org.springframework.util.ClassUtils;

/** Reads Spring Security's principals. Its classes are touched only if the app has them. */
final class Authentications {

    private static final boolean HAS_SECURITY = isPresent("org.springframework.security.core.Authentication");
    private static final boolean HAS_OAUTH2 = isPresent("org.springframework.security.oauth2.core.ClaimAccessor");

    private Authentications() {}

    /** Whether it stands for nobody. Such a principal has one name for everybody, who would then share one counter. */
    static boolean isAnonymous(Principal principal) {
        return HAS_SECURITY && Core.isAnonymous(principal);
    }

    /** The claims of the token that it came from, if any. */
    static Map<String, Object> claimsOf(Principal principal) {
        if (HAS_OAUTH2 && principal instanceof Authentication authentication) {
            if (authentication.getPrincipal() instanceof ClaimAccessor token) {
                return token.getClaims();
            }
            if (authentication.getPrincipal() instanceof OAuth2AuthenticatedPrincipal introspected) {
                return introspected.getAttributes();
            }
        }
        return Map.of();
    }

    private static boolean isPresent(String type) {
        return ClassUtils.isPresent(type, Authentications.class.getClassLoader());
    }

    private static final class Core {
        private static final AuthenticationTrustResolver TRUST = new AuthenticationTrustResolverImpl();

        static boolean isAnonymous(Principal principal) {
            return principal instanceof Authentication authentication && !TRUST.isAuthenticated(authentication);
        }
    }
}
