package dev.sluice.internal.identity;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/** Spring Boot's usual properties for verifying JWTs. */
public record JwtSettings(
        @Nullable String issuerUri,
        @Nullable String jwkSetUri,
        @DefaultValue List<String> audiences,
        @DefaultValue List<String> jwsAlgorithms) {

    public static final String PREFIX = "spring.security.oauth2.resourceserver.jwt";

    public JwtSettings {
        issuerUri = issuerUri == null || issuerUri.isBlank() ? null : issuerUri;
        jwkSetUri = jwkSetUri == null || jwkSetUri.isBlank() ? null : jwkSetUri;
    }

    public boolean namesAnIssuer() {
        return issuerUri != null || jwkSetUri != null;
    }
}
