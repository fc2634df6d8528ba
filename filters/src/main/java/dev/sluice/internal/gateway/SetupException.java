package dev.sluice.internal.gateway;

/** The routes or settings cannot work. The message says what to change, so start-up shows it without a stack trace. */
public final class SetupException extends RuntimeException {

    public SetupException(String message) {
        super(message);
    }
}
