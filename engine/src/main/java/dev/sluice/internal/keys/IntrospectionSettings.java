package dev.sluice.internal.keys;

import org.springframework.boot.context.properties.bind.DefaultValue;

/** Spring Boot's usual properties for introspecting tokens. */
public record IntrospectionSettings(
        @DefaultValue("") String introspectionUri,
        @DefaultValue("") String clientId,
        @DefaultValue("") String clientSecret) {

    public static final String PREFIX = "spring.security.oauth2.resourceserver.opaquetoken";

    @Override
    public String toString() {
        return "IntrospectionSettings";
    }
}
