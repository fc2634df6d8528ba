package dev.sluice.cli.accesslog;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.CommandFailure;
import dev.sluice.internal.policy.Phrases;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** The fields that {@code --field} names. One that no line has is a mistake, which would otherwise change the figures in silence. */
final class GivenFields {

    private final JsonLayout layout;
    private final Set<Field> unseen;

    GivenFields(List<String> assignments) {
        try {
            this.layout = JsonLayout.of(assignments);
        } catch (IllegalArgumentException e) {
            throw CommandFailure.wrongUsage("--field: " + e.getMessage());
        }
        this.unseen = new TreeSet<>(layout.paths().keySet());
    }

    JsonLayout layout() {
        return layout;
    }

    /** The same layout, which also notes which of the fields its lines have. */
    Layout watching(Layout other) {
        return line -> {
            unseen.removeIf(field -> layout.textOf(field, line) != null);
            return other.fieldsOf(line);
        };
    }

    /** Throws if the lines so far have all lacked one. */
    void check() {
        if (!unseen.isEmpty()) {
            Field field = unseen.iterator().next();
            throw CommandFailure.failed("--field " + field + ": no line has "
                    + Phrases.listed(requireNonNull(layout.paths().get(field))));
        }
    }
}
