package dev.sluice.cli.accesslog;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.policy.Phrases;
import java.math.BigDecimal;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** A format of JSON objects. Each field has one or more paths, of which the first with a fitting value counts. */
record JsonLayout(Map<Field, List<String>> paths) implements Layout {

    /** Reads assignments such as {@code client=request.client_ip|remote_addr}, or throws an {@link IllegalArgumentException}. */
    static JsonLayout of(List<String> assignments) {
        Map<Field, List<String>> paths = new EnumMap<>(Field.class);
        for (String assignment : assignments) {
            String[] parts = assignment.split("=", 2);
            String name = parts[0].strip().replace('_', '-');
            if (parts.length < 2 || parts[1].isBlank()) {
                throw new IllegalArgumentException("expected NAME=PATH, as in client=request.client_ip");
            }
            Field field = Stream.of(Field.values())
                    .filter(known -> known.toString().equalsIgnoreCase(name))
                    .findAny()
                    .orElseThrow(() ->
                            new IllegalArgumentException("unknown name " + Phrases.quoted(name) + "; expected one of "
                                    + Phrases.listed(Stream.of(Field.values())
                                            .map(Field::toString)
                                            .toList())));
            paths.put(field, List.of(parts[1].strip().split("\\|", -1)));
        }
        return new JsonLayout(paths);
    }

    /** These paths, and those of another layout for whatever these do not tell. */
    JsonLayout over(JsonLayout base) {
        Map<Field, List<String>> merged = new EnumMap<>(base.paths);
        paths.keySet().forEach(field -> merged.keySet().removeAll(field.alternatives()));
        merged.putAll(paths);
        return new JsonLayout(merged);
    }

    @Override
    public @Nullable Map<Field, String> fieldsOf(Text line) {
        if (!line.json().isObject()) {
            return null;
        }
        Map<Field, String> fields = new EnumMap<>(Field.class);
        for (Field field : paths.keySet()) {
            String text = textOf(field, line);
            if (text != null) {
                fields.put(field, text);
            }
        }
        // A field that is not needed, and has a name of the format by chance, is left out.
        if (fields.containsKey(Field.METHOD) && fields.containsKey(Field.REQUEST)) {
            fields.computeIfPresent(Field.METHOD, (field, text) -> field.mayBe(text) ? text : null);
        }
        return Field.lacking(fields::containsKey) == null ? fields : null;
    }

    /** Null if the line lacks the field. */
    @Nullable
    String textOf(Field field, Text line) {
        String best = null;
        for (String path : requireNonNull(paths.get(field))) {
            String text = textAt(path, line.json());
            best = text != null && (best == null || (!field.mayBe(best) && field.mayBe(text))) ? text : best;
        }
        return best;
    }

    /** Follows a path, whose dots may also be part of a name. A header that is missing from the headers was not sent. */
    private static @Nullable String textAt(String path, JsonNode parent) {
        JsonNode value = parent.get(path);
        if (value != null) {
            return value.isArray()
                    ? value.valueStream().map(JsonLayout::textOf).collect(Collectors.joining(", "))
                    : value.isObject() ? null : textOf(value);
        }
        int dot = path.indexOf('.');
        JsonNode child = dot < 0 ? null : parent.get(path.substring(0, dot));
        String text = child == null ? null : textAt(path.substring(dot + 1), child);
        return text == null && child != null && path.startsWith("headers.") ? "" : text;
    }

    private static String textOf(JsonNode value) {
        return value.isDouble() && Double.isFinite(value.doubleValue())
                ? BigDecimal.valueOf(value.doubleValue()).toPlainString()
                : value.isValueNode() && !value.isNull() ? value.asString() : "";
    }
}
