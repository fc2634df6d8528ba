package dev.sluice.internal.jwt;

import static org.springframework.util.StringUtils.hasText;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/** Spring Boot's usual properties for verifying JWTs. */
public record JwtSettings(
        @Nullable String issuerUri,
        @Nullable String jwkSetUri,
        @Nullable String publicKeyLocation,
        @DefaultValue List<String> audiences,
        @DefaultValue List<String> jwsAlgorithms) {

    public static final String PREFIX = "spring.security.oauth2.resourceserver.jwt";

    public static final List<String> ANY_AUDIENCE = List.of("any");

    public JwtSettings {
        issuerUri = hasText(issuerUri) ? issuerUri : null;
        jwkSetUri = hasText(jwkSetUri) ? jwkSetUri : null;
        publicKeyLocation = hasText(publicKeyLocation) ? publicKeyLocation : null;
    }

    public boolean namesKeys() {
        return issuerUri != null || jwkSetUri != null || publicKeyLocation != null;
    }

    /** The same with other audiences, if there are any. */
    public JwtSettings withAudiences(List<String> others) {
        return others.isEmpty()
                ? this
                : new JwtSettings(issuerUri, jwkSetUri, publicKeyLocation, others, jwsAlgorithms);
    }
}
