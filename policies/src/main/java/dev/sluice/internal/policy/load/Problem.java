package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.Phrases;
import java.util.Locale;

/**
 * Something wrong or suspicious in a policy.
 *
 * @param field the way to it from the top of the document, such as {@code plans.free.hourly}; may be empty
 */
public record Problem(Severity severity, Origin origin, String field, String message) {

    static final String NOT_SEEN =
            "which --decide-for does not have. Change it, or pass --leave-out to do without such limits";

    static final String FILLS_THE_STORE =
            "counters for a lifetime never expire, and any client can make new ones of this limit until the store is full";

    public static final String BYPASSED =
            "cannot hold while the proxy lets requests pass without Sluice. Make the proxy fail closed, and say so with --proxy-fails-closed";

    /** An error keeps its document from loading. A warning does not. */
    public enum Severity {
        ERROR,
        WARNING;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    public boolean isError() {
        return severity == Severity.ERROR;
    }

    /** One line, in the form that editors and CI systems link to its place. */
    @Override
    public String toString() {
        return Phrases.printable(origin + ": " + severity + ": " + (field.isEmpty() ? "" : field + ": ") + message);
    }

    /** Whether it is about something that a gateway which decides for another proxy cannot enforce. */
    public boolean isAboutWhatIsNotSeen() {
        return message.endsWith(NOT_SEEN) || message.endsWith(BYPASSED);
    }
}
