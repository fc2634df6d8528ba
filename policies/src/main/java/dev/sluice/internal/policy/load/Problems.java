package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.load.Problem.Severity;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.internal.policy.load.Value.Items;
import dev.sluice.internal.policy.load.Value.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Takes values apart, and notes a problem wherever one is not what was expected. */
final class Problems {

    private static final int MAX_TYPO_LENGTH = 20;

    private final List<Problem> found = new ArrayList<>();
    private int errors;

    void error(SourceLocation location, String message) {
        errors++;
        found.add(new Problem(Severity.ERROR, location.origin(), location.path(), message));
    }

    void warn(SourceLocation location, String message) {
        found.add(new Problem(Severity.WARNING, location.origin(), location.path(), message));
    }

    void addAll(List<Problem> others) {
        for (Problem problem : others) {
            errors += problem.isError() ? 1 : 0;
            found.add(problem);
        }
    }

    /** The number of errors. It grows with each, so that a reader can tell whether its part had any. */
    int errorCount() {
        return errors;
    }

    /** The problems by file and line, and once each: a tenant inherits the mistakes of a limit that it changes. */
    List<Problem> inOrder() {
        return found.stream()
                .distinct()
                .sorted(Comparator.comparing(
                                (Problem problem) -> problem.origin().file())
                        .thenComparing(problem -> problem.origin().line()))
                .toList();
    }

    /** Reads a value. Null if it is absent, or if {@code syntax} throws an {@link IllegalArgumentException} saying why. */
    <T> @Nullable T read(@Nullable Value value, Function<String, T> syntax) {
        if (value instanceof Text text && !text.isBlank()) {
            try {
                return syntax.apply(text.text());
            } catch (IllegalArgumentException e) {
                error(value.location(), Phrases.quoted(text.text()) + ": " + e.getMessage());
            }
        } else if (value != null) {
            mismatch(value, "a single value");
        }
        return null;
    }

    /** Reads one value or a list of them. */
    <T> List<T> readEach(@Nullable Value value, Function<String, T> syntax) {
        List<T> all = new ArrayList<>();
        for (Value item : items(value)) {
            T one = read(item, syntax);
            if (one != null) {
                all.add(one);
            }
        }
        return List.copyOf(all);
    }

    /** A lone value counts as a list of one. */
    static List<Value> items(@Nullable Value value) {
        if (value == null || value.isBlank()) {
            return List.of();
        }
        return value instanceof Items items ? items.items() : List.of(value);
    }

    /** The entries of a mapping whose names are the writer's to choose. */
    Map<String, Value> entries(@Nullable Value value, String expected) {
        if (value instanceof Fields fields) {
            return fields.entries();
        }
        if (value != null && !value.isBlank()) {
            mismatch(value, expected);
        }
        return Map.of();
    }

    /** A mapping of fixed fields; null if the value is no mapping. */
    @Nullable
    Fields fields(Value value, List<String> known, String expected) {
        if (!(value instanceof Fields fields)) {
            mismatch(value, expected);
            return null;
        }
        fields.entries().forEach((name, field) -> {
            if (!known.contains(name)) {
                // A long word in a field's place may be a key that was pasted in, so it is not repeated.
                SourceLocation location = name.length() > MAX_TYPO_LENGTH
                        ? fields.location().field("?", field.location().origin().line())
                        : field.location();
                error(location, "unknown field; " + hint(name, field, known));
            }
        });
        return fields;
    }

    /** A field that has to be there. It stays quiet about a missing one whose misspelling has been reported. */
    @Nullable
    Value required(Fields fields, String name, String expected) {
        Value value = fields.get(name);
        boolean misspelt =
                fields.entries().keySet().stream().anyMatch(other -> Phrases.nearest(other, List.of(name)) != null);
        if (value == null && !misspelt) {
            error(fields.location(), "missing field \"" + name + "\"; expected " + expected);
        }
        return value;
    }

    void forbid(Fields fields, String name, String why) {
        Value value = fields.get(name);
        if (value != null) {
            error(value.location(), why);
        }
    }

    private static String hint(String name, Value field, List<String> known) {
        if (field.isBlank() && name.contains(":") && known.contains(name.substring(0, name.indexOf(':')))) {
            return "put a space after the colon";
        }
        if (field.isBlank() && name.length() <= MAX_TYPO_LENGTH && Phrases.nearest(name, known) == null) {
            return "inside { } a comma ends the value, so write a list as [a, b] and a number without commas";
        }
        return Phrases.suggestion(name, known);
    }

    private void mismatch(Value value, String expected) {
        String actual = value instanceof Fields ? "a mapping" : value instanceof Items ? "a list" : "a single value";
        error(value.location(), "expected " + expected + ", found " + (value.isBlank() ? "nothing" : actual));
    }
}
