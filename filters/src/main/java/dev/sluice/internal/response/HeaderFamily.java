package dev.sluice.internal.response;

/** The conventions for quota headers that clients understand. */
public enum HeaderFamily {
    /** {@code RateLimit-Limit}, {@code -Remaining} and {@code -Reset}, in seconds from now. */
    RATELIMIT,
    /** {@code X-RateLimit-Limit}, {@code -Remaining} and {@code -Reset}, as Unix time. */
    X_RATELIMIT,
    /** {@code RateLimit-Policy} and {@code RateLimit}, of draft-ietf-httpapi-ratelimit-headers-10. */
    STRUCTURED,
    /** {@code x-ratelimit-limit-requests}, {@code -remaining-} and {@code -reset-}, and the same for {@code tokens}. */
    OPENAI
}
