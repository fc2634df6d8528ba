package dev.sluice.internal.request;

import static java.util.Objects.requireNonNull;

/**
 * Says why a request cannot be counted, as when it does not say clearly by what. Its message is safe to send to the
 * client.
 */
public final class UncountableRequestException extends RuntimeException {

    private final int status;

    public UncountableRequestException(String detail) {
        this(400, detail);
    }

    public UncountableRequestException(int status, String detail) {
        super(detail, null, false, false);
        this.status = status;
    }

    public int status() {
        return status;
    }

    public String detail() {
        return requireNonNull(getMessage());
    }
}
