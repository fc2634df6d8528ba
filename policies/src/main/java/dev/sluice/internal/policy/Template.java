package dev.sluice.internal.policy;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** JSON data with placeholders. It is filled in as data, so no value can change its structure. */
public sealed interface Template {

    /** The data as maps, lists and scalars. */
    @Nullable
    Object fill(Function<Placeholder, @Nullable Object> values);

    /** The data with its placeholders as they were written. */
    default @Nullable Object asWritten() {
        return fill(placeholder -> "{" + placeholder + "}");
    }

    /** A string, a number, a boolean or null. */
    record Constant(@Nullable Object value) implements Template {
        @Override
        public @Nullable Object fill(Function<Placeholder, @Nullable Object> values) {
            return value;
        }
    }

    /** A placeholder alone, whose value keeps its type. */
    record Variable(Placeholder placeholder) implements Template {
        @Override
        public @Nullable Object fill(Function<Placeholder, @Nullable Object> values) {
            return values.apply(placeholder);
        }
    }

    /** A string of several parts. A placeholder without a value adds nothing. */
    record Joined(List<Template> parts) implements Template {
        @Override
        public Object fill(Function<Placeholder, @Nullable Object> values) {
            StringBuilder text = new StringBuilder();
            parts.forEach(part -> text.append(Objects.toString(part.fill(values), "")));
            return text.toString();
        }
    }

    /** An array. */
    record Sequence(List<Template> items) implements Template {
        @Override
        public Object fill(Function<Placeholder, @Nullable Object> values) {
            List<@Nullable Object> filled = new ArrayList<>();
            items.forEach(item -> filled.add(item.fill(values)));
            return filled;
        }
    }

    /** An object. */
    record Mapping(Map<String, Template> entries) implements Template {
        @Override
        public Object fill(Function<Placeholder, @Nullable Object> values) {
            Map<String, @Nullable Object> filled = new LinkedHashMap<>();
            entries.forEach((name, entry) -> filled.put(name, entry.fill(values)));
            return filled;
        }
    }
}
