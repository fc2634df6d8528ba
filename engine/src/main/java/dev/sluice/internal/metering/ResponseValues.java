package dev.sluice.internal.metering;

import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * The values of a response that a {@link UsageFormat} has a use for. A stream's are running totals, so an event's values at a
 * path replace those of earlier events.
 */
final class ResponseValues {

    /** A string or a number; the count of anything but a number is -1. */
    record Value(String text, long count) {}

    private static final int MAX_ELEMENTS = 4096;
    private static final int MAX_UNKNOWN = 32;

    private static final List<String> WRAPPERS =
            Apis.pathsOf(Apis.ALL, Api::within).stream().map(name -> name + ".").toList();

    /** A figure of usage that no API describes: one in an object for usage, or one that stands by itself. */
    private static final Pattern MAY_BE_USAGE =
            Pattern.compile("[^.]*usage[^.]*\\.[^.]*token[^.]*|(?!max)[^.]*tokens[^.]*");

    private final Map<String, Map<Integer, Value>> byPath = new HashMap<>();
    private final Set<String> inThisEvent = new HashSet<>();
    private final Map<String, Value> unknown = new TreeMap<>();
    private int element;
    private boolean hasNumbers;
    private boolean isIncomplete;
    private long changes;

    /** The latest path that was of no use. An embedding has thousands of numbers at one path. */
    private String ignored = "";

    /** Takes a token of the response. True if it is a figure of usage. */
    @SuppressWarnings("ReferenceEquality")
    boolean note(JsonScanner.Token token, JsonScanner at) {
        if (at.path() == ignored) {
            return false;
        }
        String path = unwrapped(at.path());
        element += UsageFormat.LISTS.contains(path) ? 1 : 0;
        if (token == JsonScanner.Token.OBJECT_START) {
            return false;
        }
        boolean isNumber = token == JsonScanner.Token.LITERAL;
        if (UsageFormat.PATHS.contains(path)) {
            Value value = new Value(at.text(), isNumber ? at.count() : -1);
            return (!isNumber || value.count() >= 0) && put(path, value);
        }
        if (isNumber && path.contains("token") && MAY_BE_USAGE.matcher(path).matches()) {
            long count = at.count();
            if (count > 0 && (unknown.size() < MAX_UNKNOWN || unknown.containsKey(path))) {
                unknown.put(path, new Value(at.key(), count));
                changes++;
                return true;
            }
        } else if (isNumber) {
            ignored = at.path();
        }
        return false;
    }

    /** Takes the headers of the response. */
    void note(Function<String, List<String>> headers) {
        for (String name : UsageFormat.HEADERS) {
            headers.apply(name)
                    .forEach(text -> put(
                            UsageFormat.HEADER + name,
                            new Value(text, text.matches("\\d{1,12}") ? Long.parseLong(text) : -1)));
        }
    }

    void endEvent() {
        inThisEvent.clear();
    }

    /** The values at a path, by their element of its list. */
    Map<Integer, Value> at(String path) {
        return byPath.getOrDefault(path, Map.of());
    }

    /** The figures that may be usage and that no API describes, by their paths. The text of each is its name as it was sent. */
    Map<String, Value> unknown() {
        return unknown;
    }

    boolean hasFigures() {
        return hasNumbers || !unknown.isEmpty();
    }

    /** Whether a list was too long to keep. */
    boolean isIncomplete() {
        return isIncomplete;
    }

    int pathCount() {
        return byPath.size();
    }

    /** A number that grows whenever a figure comes. */
    long changes() {
        return changes;
    }

    private boolean put(String path, Value value) {
        Map<Integer, Value> values = byPath.computeIfAbsent(path, unused -> new LinkedHashMap<>());
        if (inThisEvent.add(path)) {
            values.clear();
        }
        isIncomplete |= values.size() == MAX_ELEMENTS;
        if (values.size() < MAX_ELEMENTS) {
            values.put(UsageFormat.PATHS_IN_LISTS.contains(path) ? element : 0, value);
        }
        changes++;
        hasNumbers |= value.count() >= 0;
        return value.count() >= 0;
    }

    private static String unwrapped(String path) {
        for (String wrapper : WRAPPERS) {
            if (path.startsWith(wrapper)) {
                return path.substring(wrapper.length());
            }
        }
        return path;
    }
}
