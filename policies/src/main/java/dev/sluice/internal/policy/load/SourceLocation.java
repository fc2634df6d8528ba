package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.Phrases;
import org.jspecify.annotations.Nullable;

/** A line of a file, and the fields that lead to it. */
record SourceLocation(Origin origin, @Nullable SourceLocation parent, String step) {

    static SourceLocation of(String file, int line) {
        return new SourceLocation(new Origin(file, line), null, "");
    }

    SourceLocation field(String name, int line) {
        return new SourceLocation(new Origin(origin.file(), line), this, "." + Phrases.shortened(name));
    }

    SourceLocation item(int index, int line) {
        return new SourceLocation(new Origin(origin.file(), line), this, "[" + index + "]");
    }

    String path() {
        String path = parent == null ? step : parent.path() + step;
        return path.startsWith(".") ? path.substring(1) : path;
    }
}
