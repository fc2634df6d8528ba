package dev.sluice.request;

import static java.util.Objects.requireNonNull;

/** The request says two different things about whom to count. Its message is safe to send to the client. */
public final class AmbiguousRequestException extends RuntimeException {

    public AmbiguousRequestException(String message) {
        super(message, null, false, false);
    }

    public String detail() {
        return requireNonNull(getMessage());
    }
}
