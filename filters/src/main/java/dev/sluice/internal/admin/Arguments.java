package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.RateSyntax;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A command's arguments, under the names of the command line's options. */
public record Arguments(Map<String, List<String>> values) {
    public static final int MAX_LENGTH = 4096;
    private static final int MAX_ROWS = 1000;
    private static final Set<String> LISTS = Set.of("value", "header", "row");

    /**
     * Refuses all but these arguments. An argument that is misspelt or empty would otherwise widen what a command acts
     * on.
     */
    Arguments allow(String names) {
        return allow(names.isEmpty() ? List.of() : List.of(names.split(" ", -1)));
    }

    Arguments allow(List<String> known) {
        values.forEach((name, given) -> {
            if (!known.contains(name)) {
                throw AdminException.wrongUsage(
                        "Unknown argument " + Phrases.quoted(name) + "; " + Phrases.suggestion(name, known));
            }
            if (given.stream()
                            .anyMatch(value -> value == null
                                    || value.isBlank()
                                    || (value.length() > MAX_LENGTH && !name.equals("permit")))
                    || (given.size() > 1 && !LISTS.contains(name))) {
                throw AdminException.wrongUsage(
                        "--" + name + ": expected one value of 1 to " + MAX_LENGTH + " characters");
            }
        });
        return this;
    }

    boolean has(String name) {
        return values.containsKey(name);
    }

    boolean isOn(String name) {
        return has(name)
                && require(name, text -> {
                    if (!text.matches("true|false")) {
                        throw new IllegalArgumentException("expected true or false");
                    }
                    return text.equals("true");
                });
    }

    List<String> all(String name) {
        return values.getOrDefault(name, List.of());
    }

    @Nullable
    String get(String name) {
        return has(name) ? all(name).get(0).strip() : null;
    }

    /** A count, up to the most that one request can cost; null if it is absent. */
    @Nullable
    Long count(String name, long least) {
        return !has(name)
                ? null
                : require(name, text -> {
                    long count = RateSyntax.count(text);
                    if (count < least || count > Rate.MAX_COST) {
                        throw new IllegalArgumentException("expected a number from " + least + " to " + Rate.MAX_COST);
                    }
                    return count;
                });
    }

    /** How many rows are asked for, in the argument {@code most}. */
    int most(int usual) {
        return (int) Math.min(requireNonNullElse(count("most", 1), (long) usual), MAX_ROWS);
    }

    /** Those of these names. */
    Arguments only(Collection<String> names) {
        Map<String, List<String>> kept = new TreeMap<>(values);
        kept.keySet().retainAll(names);
        return new Arguments(kept);
    }

    String require(String name) {
        return require(name, text -> text);
    }

    /** The syntax throws an {@link IllegalArgumentException} saying what it expected. */
    <T> T require(String name, Function<String, T> syntax) {
        String text = get(name);
        if (text == null) {
            throw AdminException.wrongUsage("--" + name + " is missing");
        }
        try {
            return syntax.apply(text);
        } catch (IllegalArgumentException e) {
            throw AdminException.wrongUsage("--" + name + " " + Phrases.quoted(text) + ": " + e.getMessage());
        }
    }
}
