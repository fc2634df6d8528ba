package dev.sluice.cli.diff;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Something that was added, removed or changed.
 *
 * @param fields those that differ, or all that an added or a removed thing has
 */
record Change(String name, Kind change, List<Field> fields) {

    enum Kind {
        ADDED,
        REMOVED,
        CHANGED;

        @JsonValue
        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** A value is null where the field is not set. */
    record Field(
            String field, @Nullable String before, @Nullable String after) {}

    /** Compares a thing's fields, of which either side is null where it does not exist. */
    static Optional<Change> of(String name, @Nullable Map<String, String> before, @Nullable Map<String, String> after) {
        if (Objects.equals(before, after)) {
            return Optional.empty();
        }
        Map<String, String> old = requireNonNullElse(before, Map.of());
        Map<String, String> next = requireNonNullElse(after, Map.of());
        return Optional.of(new Change(
                name,
                before == null ? Kind.ADDED : after == null ? Kind.REMOVED : Kind.CHANGED,
                namesIn(old, next)
                        .map(field -> new Field(field, old.get(field), next.get(field)))
                        .filter(field -> !Objects.equals(field.before(), field.after()))
                        .toList()));
    }

    /** Compares things by their names. */
    static List<Change> between(Map<String, Map<String, String>> before, Map<String, Map<String, String>> after) {
        return namesIn(before, after)
                .flatMap(name -> of(name, before.get(name), after.get(name)).stream())
                .toList();
    }

    static Stream<String> namesIn(Map<String, ?> one, Map<String, ?> other) {
        return Stream.concat(one.keySet().stream(), other.keySet().stream()).distinct();
    }

    String inWords() {
        String details = fields.stream()
                .map(field -> field.field() + ": "
                        + switch (change) {
                            case ADDED -> field.after();
                            case REMOVED -> field.before();
                            case CHANGED ->
                                requireNonNullElse(field.before(), "unset") + " -> "
                                        + requireNonNullElse(field.after(), "unset");
                        })
                .collect(Collectors.joining("; "));
        return change == Kind.CHANGED ? details : change + (details.isEmpty() ? "" : " (" + details + ")");
    }
}
