package dev.sluice.internal.identity;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.proc.JWSVerificationKeySelector;
import com.nimbusds.jose.proc.SecurityContext;
import com.nimbusds.jwt.proc.DefaultJWTProcessor;
import dev.sluice.internal.time.BackgroundScheduler;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.security.oauth2.core.DelegatingOAuth2TokenValidator;
import org.springframework.security.oauth2.core.OAuth2TokenValidator;
import org.springframework.security.oauth2.jwt.Jwt;
import org.springframework.security.oauth2.jwt.JwtClaimNames;
import org.springframework.security.oauth2.jwt.JwtClaimValidator;
import org.springframework.security.oauth2.jwt.JwtException;
import org.springframework.security.oauth2.jwt.JwtIssuerValidator;
import org.springframework.security.oauth2.jwt.JwtTimestampValidator;
import org.springframework.security.oauth2.jwt.NimbusJwtDecoder;

/** Verifies JWTs with Spring Security's decoder. A signature is dear, so a token that passed is remembered briefly. */
public final class JwtVerifier implements AutoCloseable {

    private static final Duration REMEMBERED = Duration.ofSeconds(10);
    private static final int MOST_CHARACTERS_KEPT = 8_000_000;

    private final JwkSetPoller keys;
    private final NimbusJwtDecoder decoder;
    private final Cache<String, Jwt> verified = Caffeine.newBuilder()
            .maximumWeight(MOST_CHARACTERS_KEPT)
            .weigher((String token, Jwt jwt) -> token.length())
            .expireAfterWrite(REMEMBERED)
            .executor(Runnable::run)
            .build();

    public JwtVerifier(JwtSettings settings) {
        this.keys = new JwkSetPoller(settings);
        DefaultJWTProcessor<SecurityContext> processor = new DefaultJWTProcessor<>();
        processor.setJWSKeySelector(new JWSVerificationKeySelector<>(
                algorithms(settings), (selector, context) -> selector.select(keys.current())));
        // The claims are Spring's to check, and access tokens come under several types.
        processor.setJWTClaimsSetVerifier((claims, context) -> {});
        processor.setJWSTypeVerifier((type, context) -> {});
        this.decoder = new NimbusJwtDecoder(processor);
        decoder.setJwtValidator(validator(settings));
    }

    /** Blocks for a first attempt to fetch the issuer's keys. */
    public JwtVerifier start(BackgroundScheduler scheduler) {
        keys.start(scheduler);
        return this;
    }

    /** The verified token; null if it is no JWT, or fails verification. */
    @Nullable
    Jwt verify(String token) {
        if (token.chars().filter(character -> character == '.').count() != 2) {
            return null;
        }
        Jwt jwt = verified.getIfPresent(token);
        if (jwt == null) {
            try {
                jwt = decoder.decode(token);
            } catch (JwtException e) {
                return null;
            }
            verified.put(token, jwt);
        }
        return jwt;
    }

    /** The algorithms that are accepted. None has a shared secret, which a public key could be passed off as. */
    private static Set<JWSAlgorithm> algorithms(JwtSettings settings) {
        return Stream.of(JWSAlgorithm.Family.RSA, JWSAlgorithm.Family.EC)
                .flatMap(Collection::stream)
                .filter(algorithm -> settings.jwsAlgorithms().isEmpty()
                        || settings.jwsAlgorithms().stream().anyMatch(algorithm.getName()::equalsIgnoreCase))
                .collect(Collectors.toSet());
    }

    private static OAuth2TokenValidator<Jwt> validator(JwtSettings settings) {
        List<OAuth2TokenValidator<Jwt>> validators = new ArrayList<>(List.of(new JwtTimestampValidator()));
        if (settings.issuerUri() != null) {
            validators.add(new JwtIssuerValidator(settings.issuerUri()));
        }
        if (!settings.audiences().isEmpty()) {
            validators.add(new JwtClaimValidator<List<String>>(
                    JwtClaimNames.AUD,
                    audiences -> audiences != null && !Collections.disjoint(audiences, settings.audiences())));
        }
        return new DelegatingOAuth2TokenValidator<>(validators);
    }

    @Override
    public void close() {
        keys.close();
    }
}
