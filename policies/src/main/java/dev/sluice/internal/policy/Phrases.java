package dev.sluice.internal.policy;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.text.similarity.DamerauLevenshteinDistance;
import org.jspecify.annotations.Nullable;

/** The pieces that messages about a policy are made of. */
public final class Phrases {

    private static final int MAX_QUOTE_LENGTH = 60;
    private static final int MAX_LIST_LENGTH = 20;
    private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

    private Phrases() {}

    /** The nearest known name if one is close enough to be what was meant, else all of them. */
    public static String suggestion(String written, Collection<String> known) {
        String nearest = nearest(written, known);
        if (nearest != null) {
            return "did you mean " + quoted(nearest) + "?";
        }
        return known.isEmpty() ? "there are none" : "expected one of " + listed(known);
    }

    /** The first few. */
    public static String listed(Collection<String> names) {
        return printable(names.stream().limit(MAX_LIST_LENGTH).collect(joining(", ")))
                + (names.size() > MAX_LIST_LENGTH ? ", ..." : "");
    }

    public static @Nullable String nearest(String written, Collection<String> known) {
        String typed = shortened(written).toLowerCase(Locale.ROOT);
        int least = Math.min(typed.length() / 3, 3) + 1;
        DamerauLevenshteinDistance distance = new DamerauLevenshteinDistance(least);
        String nearest = null;
        for (String name : known) {
            int edits = distance.apply(typed, name.toLowerCase(Locale.ROOT));
            if (edits >= 0 && edits < least) {
                least = edits;
                nearest = name;
            }
        }
        return nearest;
    }

    /** "2 plans, 1 tenant", from counts under plural nouns. */
    public static String counted(Map<String, Integer> counts) {
        return counts.entrySet().stream()
                .map(count -> count.getValue() + " "
                        + (count.getValue() == 1 ? count.getKey().replaceFirst("s$", "") : count.getKey()))
                .collect(joining(", "));
    }

    public static String unreadable(IOException why) {
        return "cannot be read (" + why.getClass().getSimpleName() + ")";
    }

    /** A duration in its two largest units, as in "1h 5m". */
    public static String duration(long seconds) {
        Duration length = Duration.ofSeconds(seconds);
        List<String> parts = Stream.of(
                        length.toDays() + "d",
                        length.toHoursPart() + "h",
                        length.toMinutesPart() + "m",
                        length.toSecondsPart() + "s")
                .dropWhile(part -> part.startsWith("0"))
                .limit(2)
                .filter(part -> !part.startsWith("0"))
                .toList();
        return parts.isEmpty() ? "0s" : String.join(" ", parts);
    }

    public static String quoted(String text) {
        return '"' + printable(shortened(text)) + '"';
    }

    public static String shortened(String text) {
        return shortened(text, MAX_QUOTE_LENGTH);
    }

    static String shortened(String text, int most) {
        return text.length() > most ? text.substring(0, most) + "..." : text;
    }

    /** Spells out what would otherwise be invisible, break the line or steer a terminal. */
    public static String printable(String text) {
        return UNPRINTABLE
                .matcher(text)
                .replaceAll(found -> "\\\\u%04x".formatted(found.group().codePointAt(0)));
    }
}
