package dev.sluice.internal.gateway;

import java.util.function.Supplier;
import org.springframework.boot.ssl.NoSuchSslBundleException;

/** The routes or settings cannot work. The message says what to change, so start-up shows it without a stack trace. */
public final class SetupException extends RuntimeException {

    public SetupException(String message) {
        super(message);
    }

    /** Makes something out of settings, whose mistakes it reports as an {@link IllegalArgumentException}. */
    public static <T> T ifInvalid(Supplier<T> make) {
        try {
            return make.get();
        } catch (IllegalArgumentException | NoSuchSslBundleException e) {
            throw new SetupException(String.valueOf(e.getMessage()));
        }
    }
}
