package dev.sluice.internal.algorithm;

import java.time.Duration;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;

/**
 * The stretch of time that a count applies to.
 *
 * @param calendarMonth whether windows follow the UTC calendar; what needs a fixed length then uses 30 days
 */
public record Period(long micros, boolean calendarMonth) {

    public static final Period MONTH = new Period(TimeUnit.DAYS.toMicros(30), true);

    /** The longest period. The Lua arithmetic is exact for periods below 2^45 microseconds, which is 407 days. */
    public static final Duration LONGEST = Duration.ofDays(366);

    private static final List<TimeUnit> UNITS =
            List.of(TimeUnit.DAYS, TimeUnit.HOURS, TimeUnit.MINUTES, TimeUnit.SECONDS, TimeUnit.MILLISECONDS);

    public static Period of(Duration length) {
        return new Period(TimeUnit.MICROSECONDS.convert(length), false);
    }

    /** The start of the window that holds {@code time}. */
    public long windowStart(long time) {
        return calendarMonth ? startOf(monthOf(time)) : time - Math.floorMod(time, micros);
    }

    /** The first instant after the window that holds {@code time}. */
    public long windowEnd(long time) {
        return calendarMonth ? startOf(monthOf(time).plusMonths(1)) : windowStart(time) + micros;
    }

    /** What follows "per": {@code hour}, {@code 15 minutes}. */
    public String inWords() {
        if (calendarMonth) {
            return "month";
        }
        TimeUnit unit = UNITS.stream()
                .filter(candidate -> micros % candidate.toMicros(1) == 0)
                .findFirst()
                .orElse(TimeUnit.MICROSECONDS);
        long amount = micros / unit.toMicros(1);
        String plural = unit.name().toLowerCase(Locale.ROOT);
        return amount == 1 ? plural.substring(0, plural.length() - 1) : amount + " " + plural;
    }

    private static YearMonth monthOf(long time) {
        return YearMonth.from(LocalDate.ofEpochDay(TimeUnit.MICROSECONDS.toDays(time)));
    }

    private static long startOf(YearMonth month) {
        return TimeUnit.DAYS.toMicros(month.atDay(1).toEpochDay());
    }
}
