package dev.sluice.internal.policy.load;

import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Tenant;
import java.time.Instant;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The small values of a policy. Each method throws an {@link IllegalArgumentException} saying what it expected. */
final class Syntax {

    private static final Pattern SPACES = Pattern.compile("[\\s\\p{Zs}]+");
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}");
    private static final Pattern LABEL = Pattern.compile("\\P{C}{1,128}");
    private static final Pattern HEADER_NAME = Pattern.compile("[\\w!#$%&'*+.^`|~-]+");
    private static final Pattern BODY_PATH = Pattern.compile("(?!\\$?\\.|.*\\.\\.)[^\\[\\]]{1,256}(?<!\\.)");
    private static final Pattern DATE = Pattern.compile("\\d{4}-\\d\\d-\\d\\d");

    private Syntax() {}

    /** One plain space for each run of any kind, and none at the ends. */
    static String tidy(String text) {
        return SPACES.matcher(text).replaceAll(" ").strip();
    }

    /** The name of a limit or a plan, which has to be fit for a header. */
    static String name(String text) {
        if (!NAME.matcher(text).matches()) {
            throw new IllegalArgumentException(
                    "expected a name of up to 64 letters, digits, dots, dashes and underscores");
        }
        return text;
    }

    /** The name of a tenant or a key, in lower case. */
    static String label(String text) {
        if (!LABEL.matcher(text).matches()) {
            throw new IllegalArgumentException("expected a name of up to 128 visible characters");
        }
        return Tenant.label(text);
    }

    /** One of an enum's values, with or without its dashes. */
    static <E extends Enum<E>> E choice(String text, E[] choices) {
        for (E choice : choices) {
            if (letters(choice.toString()).equalsIgnoreCase(letters(text))) {
                return choice;
            }
        }
        throw new IllegalArgumentException(
                Phrases.suggestion(text, Stream.of(choices).map(E::toString).toList()));
    }

    static boolean flag(String text) {
        if (!text.matches("(?i)true|false|yes|no")) {
            throw new IllegalArgumentException("expected true or false");
        }
        return text.matches("(?i)true|yes");
    }

    static String version(String text) {
        if (!text.equals("1")) {
            throw new IllegalArgumentException("expected 1, the only version that this release of Sluice reads");
        }
        return text;
    }

    static By by(String text) {
        String[] parts = text.split(" ?: ?", 2);
        By.Kind kind = choice(
                parts[0],
                Stream.of(By.Kind.values())
                        .filter(one -> one != By.Kind.RESOLVER)
                        .toArray(By.Kind[]::new));
        String name = parts.length == 2 ? parts[1] : "";
        if (kind.isNamed() == name.isEmpty()) {
            throw new IllegalArgumentException(kind.isNamed() ? "expected " + kind + ":NAME" : "expected just " + kind);
        }
        if (name.contains(" ")) {
            throw new IllegalArgumentException("expected one thing to count by; write several as a list");
        }

        return new By(
                kind,
                switch (kind) {
                    case HEADER -> headerName(name);
                    case BODY -> dottedPath(name).toLowerCase(Locale.ROOT);
                    default -> name;
                });
    }

    static String dottedPath(String text) {
        if (!BODY_PATH.matcher(text).matches()) {
            throw new IllegalArgumentException("expected a field's name, or a dotted path such as user.email");
        }
        return text;
    }

    static String headerName(String text) {
        if (!HEADER_NAME.matcher(text).matches()) {
            throw new IllegalArgumentException("expected the name of a header, such as X-API-Key");
        }
        return text.toLowerCase(Locale.ROOT);
    }

    static int percentage(String text) {
        if (!text.matches("([1-9]\\d?|100) ?%")) {
            throw new IllegalArgumentException("expected a whole percentage from 1% to 100%, such as 80%");
        }
        return Integer.parseInt(text.replaceAll("\\D", ""));
    }

    static ZoneId timeZone(String text) {
        ZoneId zone = Alignment.zoneOf(text);
        if (zone == null) {
            String ending = "/" + text.replace(' ', '_').toLowerCase(Locale.ROOT);
            String similar = Alignment.zoneNames().stream()
                    .filter(name -> name.toLowerCase(Locale.ROOT).endsWith(ending))
                    .findFirst()
                    .orElseGet(() -> Phrases.nearest(text, text.contains("/") ? Alignment.zoneNames() : List.of()));
            throw new IllegalArgumentException("expected a zone such as Europe/Berlin, or an offset such as +05:30"
                    + (similar == null ? "" : "; did you mean " + Phrases.quoted(similar) + "?"));
        }
        return zone;
    }

    static int billingDay(String text) {
        Integer day = Alignment.billingDayOf(text);
        if (day == null) {
            throw new IllegalArgumentException("expected a day of the month, from 1 to 31");
        }
        return day;
    }

    static Instant expiry(String text) {
        try {
            return DATE.matcher(text).matches()
                    ? LocalDate.parse(text).atStartOfDay(ZoneOffset.UTC).toInstant()
                    : OffsetDateTime.parse(text.replaceFirst(" ", "T").replace(" ", ""))
                            .toInstant();
        } catch (DateTimeParseException e) {
            throw new IllegalArgumentException(
                    "expected a date such as 2027-03-01, or a time with its zone such as 2027-03-01T12:00:00Z", e);
        }
    }

    private static String letters(String text) {
        return text.replaceAll("[-_ ]", "");
    }
}
