package dev.sluice.cli.accesslog;

import dev.sluice.cli.Table;
import dev.sluice.internal.policy.Origin;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Lines that were left out: how many, and the first few. */
public final class SkippedLines {
    private static final int SHOWN = 5;

    private final List<String> first = new ArrayList<>();
    private long count;

    void add(Origin line) {
        if (count++ < SHOWN) {
            first.add(line.toString());
        }
    }

    public long count() {
        return count;
    }

    /** A sentence about them, if there are any. */
    Optional<String> remark(String why) {
        return count == 0
                ? Optional.empty()
                : Optional.of("Skipped " + Table.counted(count, "line") + " " + why + ": " + String.join(", ", first)
                        + (count > first.size() ? ", ..." : ""));
    }
}
