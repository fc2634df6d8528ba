package dev.sluice.internal.admin;

import dev.sluice.internal.policy.Phrases;
import java.util.Collection;
import org.springframework.http.HttpStatus;

/** A request that cannot be carried out. The message says why, in the words of the command line. */
public final class AdminException extends RuntimeException {
    private final HttpStatus status;

    AdminException(HttpStatus status, String message) {
        super(message, null, false, false);
        this.status = status;
    }

    static AdminException wrongUsage(String message) {
        return new AdminException(HttpStatus.BAD_REQUEST, message);
    }

    static AdminException unknown(String what, String name, Collection<String> known) {
        return new AdminException(
                HttpStatus.NOT_FOUND,
                "Unknown " + what + " " + Phrases.quoted(name) + "; " + Phrases.suggestion(name, known));
    }

    public HttpStatus status() {
        return status;
    }
}
