package dev.sluice.internal.body;

import dev.sluice.internal.request.UncountableRequestException;
import java.util.List;
import java.util.Set;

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

    /**
     * Its messages of JSON-RPC.
     *
     * @throws UncountableRequestException if it may have some, and cannot be read
     */
    default ToolCalls toolCalls() {
        return ToolCalls.NONE;
    }

    /** Whether it has to be read, or read again, for some of these fields. */
    default boolean lacksAnyOf(Set<String> fields) {
        return equals(UNREAD);
    }

    static Body unreadable(int status, String detail) {
        return unreadable(new UncountableRequestException(status, detail));
    }

    static Body unreadable(UncountableRequestException why) {
        return new Body() {
            @Override
            public List<String> values(String path) {
                throw why;
            }

            @Override
            public ToolCalls toolCalls() {
                throw why;
            }
        };
    }
}
