package dev.sluice.internal.jwt;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.proc.BadJOSEException;
import com.nimbusds.jose.proc.SecurityContext;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import com.nimbusds.jwt.proc.DefaultJWTProcessor;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.Resource;
import org.springframework.core.io.ResourceLoader;
import org.springframework.security.oauth2.core.DelegatingOAuth2TokenValidator;
import org.springframework.security.oauth2.core.OAuth2TokenValidator;
import org.springframework.security.oauth2.jwt.Jwt;
import org.springframework.security.oauth2.jwt.JwtClaimNames;
import org.springframework.security.oauth2.jwt.JwtClaimValidator;
import org.springframework.security.oauth2.jwt.JwtException;
import org.springframework.security.oauth2.jwt.JwtIssuerValidator;
import org.springframework.security.oauth2.jwt.JwtTimestampValidator;
import org.springframework.security.oauth2.jwt.NimbusJwtDecoder;
import org.springframework.util.StringUtils;
import reactor.core.publisher.Mono;

/** Verifies JWTs with Spring Security's decoder. A signature is dear, so a token that passed is remembered for some minutes, unless it expires or the keys change. */
public final class JwtVerifier implements TokenVerifier {

    private static final Duration REMEMBERED = Duration.ofMinutes(10);
    private static final int MAX_CHARACTERS_KEPT = 8_000_000;

    private final Set<String> algorithms;
    private final JwtKeys keys;
    private final NimbusJwtDecoder decoder;
    private final JwtTimestampValidator timestamps = new JwtTimestampValidator();
    private final Cache<String, Verified> verified = Caffeine.newBuilder()
            .maximumWeight(MAX_CHARACTERS_KEPT)
            .weigher((String token, Verified known) -> token.length())
            .expireAfterWrite(REMEMBERED)
            .executor(Runnable::run)
            .build();

    private record Verified(Jwt jwt, List<PublicJwtKey> keys) {}

    /** A token that none of the known keys can have signed. */
    private static final class UnknownKeyException extends BadJOSEException {
        UnknownKeyException() {
            super("No such key");
        }
    }

    /**
     * Blocks for a first attempt to get the issuer's keys.
     *
     * @throws IllegalArgumentException if the settings cannot work
     */
    public JwtVerifier(
            JwtSettings settings, ResourceLoader resources, TimeSource clock, BackgroundScheduler scheduler) {
        // Only the signature is Nimbus's to check: the claims are Spring's, and access tokens come under several types.
        this.decoder = new NimbusJwtDecoder(new DefaultJWTProcessor<>() {
            @Override
            public JWTClaimsSet process(SignedJWT token, @Nullable SecurityContext none)
                    throws BadJOSEException, JOSEException {
                checkSignature(token);
                return extractJWTClaimsSet(token);
            }
        });
        decoder.setJwtValidator(validator(settings));
        this.algorithms = algorithms(settings);
        this.keys = settings.jwkSetUri() == null && settings.publicKeyLocation() != null
                ? read(resources.getResource(settings.publicKeyLocation()))
                : new JwkSetPoller(settings, clock::micros).start(scheduler);
    }

    /** Tries again after a fetch if the key is unknown, since it may have just been rotated in. */
    @Override
    public Mono<Map<String, Object>> verify(String token) {
        if (!takes(token)) {
            return Mono.empty();
        }
        List<PublicJwtKey> tried = keys.current();
        Mono<Jwt> decoded = Mono.fromSupplier(() -> decode(token));
        return decoded.onErrorResume(
                        error -> error.getCause() instanceof UnknownKeyException,
                        error -> keys.refresh(tried).then(decoded))
                .onErrorComplete(JwtException.class)
                .map(Jwt::getClaims);
    }

    /** Whether it has three parts, of which the first starts as JSON does in Base64. */
    @Override
    public boolean takes(String token) {
        return token.startsWith("e") && StringUtils.countOccurrencesOf(token, ".") == 2;
    }

    private Jwt decode(String token) {
        List<PublicJwtKey> current = keys.current();
        Verified known = verified.getIfPresent(token);
        if (known == null
                || !known.keys().equals(current)
                || timestamps.validate(known.jwt()).hasErrors()) {
            known = new Verified(decoder.decode(token), current);
            verified.put(token, known);
        }
        return known.jwt();
    }

    private void checkSignature(SignedJWT token) throws BadJOSEException, JOSEException {
        if (!algorithms.contains(token.getHeader().getAlgorithm().getName())) {
            throw new BadJOSEException("Another algorithm is expected");
        }
        List<PublicJwtKey> candidates = keys.current().stream()
                .filter(key -> key.fits(token.getHeader()))
                .toList();
        for (PublicJwtKey key : candidates) {
            if (token.verify(key.verifier())) {
                return;
            }
        }
        throw candidates.isEmpty() || token.getHeader().getKeyID() == null
                ? new UnknownKeyException()
                : new BadJOSEException("Invalid signature");
    }

    private static JwtKeys read(Resource file) {
        String property = JwtSettings.PREFIX + ".public-key-location: ";
        try {
            List<PublicJwtKey> key = List.of(PublicJwtKey.ofPem(file.getContentAsString(ISO_8859_1))
                    .orElseThrow(() -> new IllegalArgumentException(
                            property + "expected a PEM file with BEGIN PUBLIC KEY or BEGIN CERTIFICATE")));
            return () -> key;
        } catch (IOException e) {
            throw new IllegalArgumentException(
                    property + Phrases.unreadable(e) + "; write a path as file:/path/key.pem", e);
        }
    }

    private static Set<String> algorithms(JwtSettings settings) {
        List<String> known = Stream.of(JWSAlgorithm.Family.RSA, JWSAlgorithm.Family.EC, JWSAlgorithm.Family.ED)
                .flatMap(Collection::stream)
                .map(JWSAlgorithm::getName)
                .toList();
        Set<String> accepted = known.stream()
                .filter(name -> settings.jwsAlgorithms().isEmpty()
                        || settings.jwsAlgorithms().stream().anyMatch(name::equalsIgnoreCase))
                .collect(Collectors.toSet());
        if (accepted.isEmpty()) {
            throw new IllegalArgumentException(
                    JwtSettings.PREFIX + ".jws-algorithms: expected some of " + Phrases.listed(known));
        }
        return accepted;
    }

    private OAuth2TokenValidator<Jwt> validator(JwtSettings settings) {
        if (settings.audiences().isEmpty()) {
            throw new IllegalArgumentException(
                    JwtSettings.PREFIX + ".audiences: name the audience of your API's tokens. "
                            + "Otherwise a token that the issuer made for another service would get its plan here. "
                            + "To accept those too, set sluice.jwt.audiences=any");
        }
        List<OAuth2TokenValidator<Jwt>> validators = new ArrayList<>(List.of(timestamps));
        if (settings.issuerUri() != null) {
            validators.add(new JwtIssuerValidator(settings.issuerUri()));
        }
        if (!settings.audiences().equals(JwtSettings.ANY_AUDIENCE)) {
            validators.add(new JwtClaimValidator<List<String>>(
                    JwtClaimNames.AUD,
                    audiences -> audiences != null && !Collections.disjoint(audiences, settings.audiences())));
        }
        return new DelegatingOAuth2TokenValidator<>(validators);
    }
}
