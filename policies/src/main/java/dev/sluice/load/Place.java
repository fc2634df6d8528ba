package dev.sluice.load;

import dev.sluice.policy.Origin;
import org.jspecify.annotations.Nullable;

/** A line of a file, and the fields that lead to it. */
record Place(Origin origin, @Nullable Place parent, String step) {

    static Place of(String file, int line) {
        return new Place(new Origin(file, line), null, "");
    }

    Place field(String name, int line) {
        return new Place(new Origin(origin.file(), line), this, "." + Words.shortened(name));
    }

    Place item(int index, int line) {
        return new Place(new Origin(origin.file(), line), this, "[" + index + "]");
    }

    String path() {
        String path = parent == null ? step : parent.path() + step;
        return path.startsWith(".") ? path.substring(1) : path;
    }
}
