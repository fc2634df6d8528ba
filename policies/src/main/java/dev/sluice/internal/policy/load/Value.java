package dev.sluice.internal.policy.load;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A piece of a policy as it was written. Every scalar stays text, so {@code no} and {@code 007} are what they seem. */
sealed interface Value {

    SourceLocation location();

    /** Whether nothing follows the field's name. */
    default boolean isBlank() {
        return this instanceof Text text && text.text().isEmpty();
    }

    /** Whether this is that one word, in any letter case. */
    default boolean is(String word) {
        return this instanceof Text text && text.text().equalsIgnoreCase(word);
    }

    /** Reads "a, b" as a list, for fields whose values hold no commas. */
    default Value splitAtCommas() {
        if (this instanceof Text text && text.text().contains(",")) {
            return new Items(
                    location(),
                    Stream.of(text.text().split(",", -1))
                            .<Value>map(item -> new Text(location(), item.strip()))
                            .toList());
        }
        return this;
    }

    /**
     * A scalar.
     *
     * @param text with its spaces tidied
     */
    record Text(SourceLocation location, String text, String written, boolean isQuoted) implements Value {
        Text(SourceLocation location, String text) {
            this(location, text, text, false);
        }
    }

    record Items(SourceLocation location, List<Value> items) implements Value {}

    record Fields(SourceLocation location, Map<String, Value> entries) implements Value {

        @Nullable
        Value get(String name) {
            return entries.get(name);
        }

        boolean has(String name) {
            return entries.containsKey(name);
        }

        /** These fields, and those of {@code base} that they do not replace. */
        Fields over(Fields base) {
            Map<String, Value> merged = new LinkedHashMap<>(base.entries);
            merged.putAll(entries);
            return new Fields(location, merged);
        }
    }
}
