package dev.sluice.internal.algorithm;

import java.time.Duration;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;

/**
 * The stretch of time that a count applies to.
 *
 * @param calendarMonth whether windows are months; what needs a fixed length then uses 30 days
 */
public record Period(long micros, boolean calendarMonth, Alignment alignment) {

    public static final Period MONTH = new Period(TimeUnit.DAYS.toMicros(30), true, Alignment.UTC);

    /** The longest period that ends. */
    public static final Duration MAX_LENGTH = Duration.ofDays(366);

    private static final long DAY = TimeUnit.DAYS.toMicros(1);
    private static final YearMonth FIRST_MONTH = YearMonth.of(1970, 1);

    /** The Unix epoch is so many days after a Monday. */
    private static final int SINCE_MONDAY = 3;

    private static final List<TimeUnit> UNITS =
            List.of(TimeUnit.DAYS, TimeUnit.HOURS, TimeUnit.MINUTES, TimeUnit.SECONDS, TimeUnit.MILLISECONDS);

    public static Period of(Duration length) {
        return new Period(TimeUnit.MICROSECONDS.convert(length), false, Alignment.UTC);
    }

    /** The month after which a monthly window is named. */
    public static YearMonth monthOf(long window) {
        return FIRST_MONTH.plusMonths(window);
    }

    /** The number of the monthly window that is named after a month. */
    public static int numberOf(YearMonth month) {
        return (int) ChronoUnit.MONTHS.between(FIRST_MONTH, month);
    }

    /** The month whose window holds a time. */
    public YearMonth monthAt(long time) {
        return monthOf(windowAt(time));
    }

    /** The days of its calendar. Their windows have the numbers of {@link LocalDate#toEpochDay}. */
    public Period days() {
        return new Period(DAY, false, alignment);
    }

    /** Whether its windows are whole days or months, which start at midnight. All others go by the Unix epoch. */
    public boolean followsTheCalendar() {
        return micros % DAY == 0;
    }

    public Period alignedTo(Alignment other) {
        return new Period(micros, calendarMonth, other);
    }

    /** The start of the window that holds {@code time}. */
    public long windowStart(long time) {
        return startOf(windowAt(time));
    }

    /** The first instant after the window that holds {@code time}. */
    public long windowEnd(long time) {
        return startOf(windowAt(time) + 1);
    }

    /** The number of the window that holds {@code time}. A window has the same number under every alignment. */
    public long windowAt(long time) {
        long window = calendarMonth
                ? ChronoUnit.MONTHS.between(FIRST_MONTH, LocalDate.ofEpochDay(time / DAY))
                : Math.floorDiv(time, micros);
        while (startOf(window) > time) {
            window--;
        }
        while (startOf(window + 1) <= time) {
            window++;
        }
        return window;
    }

    public long startOf(long window) {
        if (calendarMonth) {
            return alignment.startOf(monthOf(window));
        }
        long days = micros / DAY;
        return followsTheCalendar()
                ? alignment.startOf(LocalDate.ofEpochDay(window * days - (days % 7 == 0 ? SINCE_MONDAY : 0)))
                : window * micros;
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
}
