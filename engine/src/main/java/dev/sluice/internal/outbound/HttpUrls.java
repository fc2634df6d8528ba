package dev.sluice.internal.outbound;

import java.net.URI;

/** Reads the URL of a service that the gateway calls. */
public final class HttpUrls {

    private HttpUrls() {}

    /** Throws an {@link IllegalArgumentException} that names the property, and not the URL, which may hold a secret. */
    public static URI parse(String text, String property) {
        if (!text.strip().matches("(?i)https?://[^/?#@\\s]+([/?][\\p{Graph}&&[^\"<>{}|^`\\\\]]*)?")) {
            throw new IllegalArgumentException(
                    property + ": expected a URL that starts with http:// or https://, without a user or a password");
        }
        return URI.create(text.strip());
    }
}
