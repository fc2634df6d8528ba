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

    /** The period of prepaid credit. Its one window runs from 1970 to 2191, which Lua's doubles still hold exactly. */
    public static final Period LIFETIME = new Period(7_000_000_000_000_000L, false, Alignment.UTC);

    /** The number of that window. It comes after every month's, so a bill treats it as a month that never ends. */
    public static final int LIFETIME_WINDOW = 65_000;

    private static final String LIFETIME_NAME = "lifetime";
    private static final long DAY = TimeUnit.DAYS.toMicros(1);
    private static final YearMonth FIRST_MONTH = YearMonth.of(1970, 1);

    /** The Unix epoch is so many days after a Monday. */
    private static final int SINCE_MONDAY = 3;

    private static final List<TimeUnit> UNITS =
            List.of(TimeUnit.MILLISECONDS, TimeUnit.SECONDS, TimeUnit.MINUTES, TimeUnit.HOURS, TimeUnit.DAYS);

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

    /** The name of a window on a bill: its month, or "lifetime". */
    public static String nameOf(long window) {
        return window == LIFETIME_WINDOW ? LIFETIME_NAME : monthOf(window).toString();
    }

    /** The reverse of {@link #nameOf}. It throws an {@link IllegalArgumentException} that says what it expected. */
    public static int numberOf(String name) {
        if (!name.matches("(?i)[0-6]\\d{3}-(0[1-9]|1[0-2])|" + LIFETIME_NAME)) {
            throw new IllegalArgumentException("expected a month such as 2027-01, or " + LIFETIME_NAME);
        }
        return name.equalsIgnoreCase(LIFETIME_NAME) ? LIFETIME_WINDOW : numberOf(YearMonth.parse(name));
    }

    /** The name of the window that holds a time. */
    public String nameAt(long time) {
        return nameOf(windowAt(time));
    }

    public Duration length() {
        return Duration.of(micros, ChronoUnit.MICROS);
    }

    /** Whether the two are the same but for their alignment. */
    public boolean isAsLongAs(Period other) {
        return micros == other.micros && calendarMonth == other.calendarMonth;
    }

    public boolean isLifetime() {
        return micros == LIFETIME.micros;
    }

    private int firstWindow() {
        return isLifetime() ? LIFETIME_WINDOW : 0;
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
                : firstWindow() + Math.floorDiv(time, micros);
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
                : (window - firstWindow()) * micros;
    }

    /** What follows "per": {@code hour}, {@code 15 minutes}. */
    public String inWords() {
        if (calendarMonth || isLifetime()) {
            return calendarMonth ? "month" : LIFETIME_NAME;
        }
        TimeUnit unit = TimeUnit.MICROSECONDS;
        for (TimeUnit larger : UNITS) {
            unit = micros % larger.toMicros(1) == 0 ? larger : unit;
        }
        long amount = micros / unit.toMicros(1);
        String plural = unit.name().toLowerCase(Locale.ROOT);
        return amount == 1 ? plural.substring(0, plural.length() - 1) : amount + " " + plural;
    }
}
