package dev.sluice.internal.metering;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.jspecify.annotations.Nullable;

/** How a response's body is divided into events. It hands their JSON to a scanner. */
interface Framing {

    /** For a body that is not JSON, or has not begun. */
    Framing NONE = next -> false;

    /** The framing of a body with this first byte; null if that is only white space or a byte order mark. */
    static @Nullable Framing startingWith(byte first, JsonScanner json) {
        return switch (first) {
            case 0 -> new AwsEventStream(json);
            case '{' -> new Json(json, 0);
            case '[' -> new Json(json, 1);
            case 'd', 'e', 'i', 'r', ':' -> new ServerSentEvents(json);
            default -> first > ' ' ? NONE : null;
        };
    }

    /** Takes a byte. True if an event cannot go on after it. */
    boolean accept(byte next);

    /** Whether a byte that follows an event is the first of another. */
    default boolean startsAnEvent(byte next) {
        return next > ' ' && next != ']';
    }

    /**
     * The last bytes of a stream that is ended between two events.
     *
     * @param name the event's; empty for none
     * @param json the error as the stream's API writes it
     */
    default byte[] error(String name, String json, String message) {
        return (json + "\n").getBytes(UTF_8);
    }

    /** Objects at a depth: a single one or lines of them at 0, and the elements of an array at 1. */
    record Json(JsonScanner scanner, int depth) implements Framing {

        @Override
        public boolean accept(byte next) {
            int before = scanner.depth();
            scanner.accept(next);
            return before > depth && scanner.depth() == depth;
        }

        @Override
        public byte[] error(String name, String json, String message) {
            return (depth == 0 ? json + "\n" : "," + json + "]").getBytes(UTF_8);
        }
    }

    /** Lines, of which those that start with "data:" have the JSON, and an empty one ends an event. */
    final class ServerSentEvents implements Framing {

        private static final String DATA = "data:";

        private final JsonScanner scanner;
        private int column;
        private boolean isData = true;

        ServerSentEvents(JsonScanner scanner) {
            this.scanner = scanner;
        }

        @Override
        public boolean accept(byte next) {
            boolean isEmptyLine = next == '\n' && column == 0;
            if (isEmptyLine) {
                scanner.reset();
            } else if (next == '\n') {
                column = 0;
                isData = true;
            } else if (column >= DATA.length()) {
                if (isData) {
                    scanner.accept(next);
                }
            } else if (next != '\r') {
                isData &= next == DATA.charAt(column++);
            }
            return isEmptyLine;
        }

        @Override
        public byte[] error(String name, String json, String message) {
            return ((name.isEmpty() ? "" : "event: " + name + "\n") + "data: " + json + "\n\n").getBytes(UTF_8);
        }
    }
}
