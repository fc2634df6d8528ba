package dev.sluice.client;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Sluice has refused an action or a permit. The message says why. */
public final class QuotaException extends RuntimeException {
    private final int status;
    private final @Nullable Duration retryAfter;

    public QuotaException(int status, String detail, @Nullable Duration retryAfter) {
        super(detail);
        this.status = status;
        this.retryAfter = retryAfter;
    }

    /** The HTTP status: 429 for a limit, 503 if the store is down, and 400 for a mistake in the arguments. */
    public int status() {
        return status;
    }

    /** How long to wait before trying again; null if there is no telling. */
    public @Nullable Duration retryAfter() {
        return retryAfter;
    }
}
