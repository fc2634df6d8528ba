package dev.sluice.internal.request;

import static java.util.Objects.requireNonNull;

/** The request does not say clearly whom to count. Its message is safe to send to the client. */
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
