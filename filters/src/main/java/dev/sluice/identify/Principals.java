package dev.sluice.identify;

import java.security.Principal;
import org.springframework.security.authentication.AuthenticationTrustResolverImpl;
import org.springframework.security.core.Authentication;
import org.springframework.util.ClassUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The user that a host app has authenticated. */
final class Principals {

    private static final boolean HAS_SPRING_SECURITY =
            ClassUtils.isPresent("org.springframework.security.core.Authentication", Principals.class.getClassLoader());

    private Principals() {}

    static Mono<String> nameOf(ServerWebExchange exchange) {
        return exchange.<Principal>getPrincipal()
                .filter(principal -> !HAS_SPRING_SECURITY || SpringSecurity.isSomeone(principal))
                .mapNotNull(Principal::getName)
                .filter(name -> !name.isBlank());
    }

    /** Loaded only where Spring Security is. */
    private static final class SpringSecurity {

        /** Its anonymous principal has one name for everybody, who would then share one counter. */
        static boolean isSomeone(Principal principal) {
            return !(principal instanceof Authentication authentication)
                    || new AuthenticationTrustResolverImpl().isAuthenticated(authentication);
        }
    }
}
