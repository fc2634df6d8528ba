package dev.sluice.internal.response;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The proxies that Sluice can decide for, by where their forward-auth call has the client's request. */
public enum Dialect {
    NGINX("X-Original-Method", "X-Original-URI"),
    TRAEFIK("X-Forwarded-Method", "X-Forwarded-Uri"),
    CADDY("X-Forwarded-Method", "X-Forwarded-Uri"),

    /** Its call is the client's request, without the body. */
    ENVOY(null, null);

    private final @Nullable String methodHeader;
    private final @Nullable String targetHeader;

    Dialect(@Nullable String methodHeader, @Nullable String targetHeader) {
        this.methodHeader = methodHeader;
        this.targetHeader = targetHeader;
    }

    public @Nullable String methodHeader() {
        return methodHeader;
    }

    public @Nullable String targetHeader() {
        return targetHeader;
    }

    /** The status that makes this proxy turn the client away. NGINX takes most others for an error, and Envoy every 5xx. */
    public int statusFor(int refusal) {
        return switch (this) {
            case NGINX -> refusal == 401 ? 401 : 403;
            case ENVOY -> refusal >= 500 ? 429 : refusal;
            case TRAEFIK, CADDY -> refusal;
        };
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
