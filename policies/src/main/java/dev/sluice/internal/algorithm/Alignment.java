package dev.sluice.internal.algorithm;

import static java.util.Objects.requireNonNullElse;

import java.time.LocalDate;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Where windows of days, weeks and months start.
 *
 * @param billingDay the day on which a month starts, or the last day of a shorter one
 */
public record Alignment(ZoneId zone, int billingDay) {

    public static final Alignment UTC = new Alignment(ZoneOffset.UTC, 1);

    private static final Map<String, String> ZONES = ZoneId.getAvailableZoneIds().stream()
            .collect(Collectors.toMap(id -> id.toLowerCase(Locale.ROOT), id -> id));
    private static final Pattern OFFSET = Pattern.compile("(?i)(?:UTC|GMT)? ?([+-])(0?\\d|1[0-4])(?::?(00|30|45))?");

    /** A zone by its name in any letter case, or by its offset; null if there is none. */
    public static @Nullable ZoneId zoneOf(String text) {
        String id = ZONES.get(text.toLowerCase(Locale.ROOT).replace(' ', '_'));
        if (id != null) {
            return ZoneId.of(id).normalized();
        }
        Matcher offset = OFFSET.matcher(text.equalsIgnoreCase("Z") ? "+0" : text);
        return !offset.matches()
                ? null
                : ZoneOffset.ofTotalSeconds(Integer.parseInt(offset.group(1) + 60)
                        * (60 * Integer.parseInt(offset.group(2))
                                + Integer.parseInt(requireNonNullElse(offset.group(3), "0"))));
    }

    /** A day of the month; null if it is none. */
    public static @Nullable Integer billingDayOf(String text) {
        return text.matches("0?[1-9]|[12]\\d|3[01]") ? Integer.valueOf(text) : null;
    }

    public static Collection<String> zoneNames() {
        return ZONES.values();
    }

    /** The first instant of a day, in microseconds. */
    long startOf(LocalDate day) {
        return TimeUnit.SECONDS.toMicros(day.atStartOfDay(zone).toEpochSecond());
    }

    long startOf(YearMonth month) {
        return startOf(month.atDay(Math.min(billingDay, month.lengthOfMonth())));
    }
}
