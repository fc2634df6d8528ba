package dev.sluice.cli.accesslog;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;

/** Remembers what repeats from line to line, for one thread. When full it starts again, which costs less than evicting. */
final class Memo<T> {
    private static final int MAX_CHARACTERS = 4_000_000;
    private static final int MAX_ENTRIES = 50_000;

    private final Map<String, T> known = new HashMap<>();
    private final Function<String, T> compute;
    private int characters;

    Memo(Function<String, T> compute) {
        this.compute = compute;
    }

    T get(String text) {
        T value = known.get(text);
        if (value == null) {
            if (characters > MAX_CHARACTERS || known.size() > MAX_ENTRIES) {
                known.clear();
                characters = 0;
            }
            value = compute.apply(text);
            known.put(text, value);
            characters += text.length();
        }
        return value;
    }
}
