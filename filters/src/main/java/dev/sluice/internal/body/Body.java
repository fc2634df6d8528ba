package dev.sluice.internal.body;

import dev.sluice.internal.request.UncountableRequestException;
import java.util.List;

/** A request's body, as far as limits look into it. */
@FunctionalInterface
public interface Body {

    Body UNREAD = unreadable(400, "The body was not read.");

    /**
     * Every value of a field, whose path is dotted and {@linkplain Fields#fold folded}.
     *
     * @throws UncountableRequestException if the body cannot be read, or the field holds more than a plain value
     */
    List<String> values(String path);

    static Body unreadable(int status, String detail) {
        return unreadable(new UncountableRequestException(status, detail));
    }

    static Body unreadable(UncountableRequestException why) {
        return path -> {
            throw why;
        };
    }
}
