package dev.sluice.internal.policy;

import java.util.List;
import java.util.Locale;

/** A pattern in which {@code *} is any text, and letter case does not matter. It never backtracks. */
public final class Glob {

    private final String text;
    private final List<String> parts;

    public Glob(String text) {
        this.text = text;
        this.parts = List.of(text.toLowerCase(Locale.ROOT).split("\\*", -1));
    }

    public boolean matches(String value) {
        String lower = value.toLowerCase(Locale.ROOT);
        String last = parts.get(parts.size() - 1);
        if (parts.size() == 1) {
            return lower.equals(last);
        }
        int at = lower.startsWith(parts.get(0)) ? parts.get(0).length() : -1;
        for (int i = 1; i < parts.size() - 1 && at >= 0; i++) {
            int found = lower.indexOf(parts.get(i), at);
            at = found < 0 ? -1 : found + parts.get(i).length();
        }
        return at >= 0 && lower.endsWith(last) && at <= lower.length() - last.length();
    }

    @Override
    public String toString() {
        return text;
    }
}
