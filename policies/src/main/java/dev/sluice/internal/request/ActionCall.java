package dev.sluice.internal.request;

import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Work that is not an HTTP request, as its worker describes it.
 *
 * @param name in lower case
 * @param cost null if each limit's own applies
 */
public record ActionCall(String name, @Nullable Long cost) {
    /** What stands before an action's name in {@code match}. */
    public static final String PREFIX = "action:";

    /** The method of its request, which no cost by method names. */
    public static final String METHOD = "ACTION";

    private static final Pattern NAME = Pattern.compile("[\\w][\\w.-]{0,63}");

    /** An action's name in lower case. It throws an {@link IllegalArgumentException} that says what it expected. */
    private static String nameOf(String text) {
        if (!NAME.matcher(text).matches()) {
            throw new IllegalArgumentException(
                    "expected an action's name of up to 64 letters, digits, dots, dashes and underscores");
        }
        return text.toLowerCase(Locale.ROOT);
    }

    /** The name in a text such as {@code action:sms}; null if the text is no action. */
    public static @Nullable String nameIn(String text) {
        String[] parts = text.split(" ?: ?", 2);
        return parts.length == 2 && (parts[0] + ":").equalsIgnoreCase(PREFIX) ? nameOf(parts[1]) : null;
    }

    /** The path of its request, by which limits are indexed. */
    public String path() {
        return "/" + name;
    }
}
