package dev.sluice.cli.accesslog;

import dev.sluice.internal.policy.Origin;
import java.util.ArrayList;
import java.util.List;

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

    public List<String> first() {
        return first;
    }
}
