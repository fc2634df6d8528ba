package dev.sluice.internal.policy;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Rate;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.util.unit.DataSize;
import org.springframework.util.unit.DataUnit;

/** Counts, periods and rates. Each method throws an {@link IllegalArgumentException} saying what it expected. */
public final class RateSyntax {

    private static final Pattern RATE =
            Pattern.compile("(?i)([^/]+?) ?(?:r|reqs?|requests?)? ?(?:/|(?<= )per ) ?([^/]+)");
    private static final Pattern PERIOD = Pattern.compile("([\\d.,]*) ?(\\p{Alpha}+)");
    private static final Pattern DIGITS = Pattern.compile("\\d[\\d_]*");
    private static final Pattern ONE_SEPARATOR = Pattern.compile("[1-9]\\d{0,2}[.,]\\d{3}");
    private static final Pattern GROUPED = Pattern.compile("[1-9]\\d{0,2}([.,' ])\\d{3}(?:\\1\\d{3}){0,5}");
    private static final Pattern FRACTION = Pattern.compile("\\d*[.,]\\d+");
    private static final Pattern SIZE = Pattern.compile("(?i)(.*\\d) ?(?:([KMGT])i?)?B");
    private static final Pattern MONEY = Pattern.compile(
            "(?i)(?:([\\d_.,]+) ?(?!req)([a-z]{3})|([a-z]{3}) ?([\\d_.,]+))(?<![kmgt]ib)(?: ?(?:/|(?<= )per ) ?([^/]+))?");
    private static final Pattern DECIMAL = Pattern.compile("\\d[\\d_]{0,12}(?:[.,]\\d{1,6})?");
    private static final Pattern TOKENS = Pattern.compile("(?i)[\\d_]+ ?(\\w+ )?tokens?\\b.*");
    private static final Pattern CURRENCY_SIGN = Pattern.compile("(?i)[$€£]|dollar|euro");
    private static final Pattern WHOLE = Pattern.compile("\\d{0,12}");
    private static final Pattern NOT_A_DIGIT = Pattern.compile("\\D");
    private static final Set<String> MONTH = Set.of("mo", "month", "months");
    private static final Map<String, Duration> UNITS = new LinkedHashMap<>();
    static final int MAX_TEXT_LENGTH = 64;

    static {
        unit(Duration.ofMillis(1), "ms", "millisecond", "milliseconds");
        unit(Duration.ofSeconds(1), "s", "sec", "secs", "second", "seconds");
        unit(Duration.ofMinutes(1), "m", "min", "mins", "minute", "minutes");
        unit(Duration.ofHours(1), "h", "hr", "hrs", "hour", "hours");
        unit(Duration.ofDays(1), "d", "day", "days");
        unit(Duration.ofDays(7), "w", "week", "weeks");
    }

    private RateSyntax() {}

    public static Rate rate(String text) {
        Matcher money = MONEY.matcher(text);
        if (money.matches() && money.group(5) != null) {
            return new Rate(amount(text), period(money.group(5)));
        }
        if (money.matches()) {
            throw new IllegalArgumentException(
                    "expected a period too, as in " + text + "/month or " + text + "/lifetime");
        }
        if (TOKENS.matcher(text).matches()) {
            throw new IllegalArgumentException(
                    "leave out the word; a limit in tokens is written {limit: 200_000/m, cost: tokens}");
        }
        if (CURRENCY_SIGN.matcher(text).find()) {
            throw new IllegalArgumentException("write money with its currency's code, as in 50 USD/month");
        }
        Matcher rate = RATE.matcher(text);
        if (text.length() > MAX_TEXT_LENGTH || !rate.matches()) {
            throw new IllegalArgumentException(
                    "expected a count per period, such as 10/s, 100/m or 5/15m, or unlimited");
        }
        return new Rate(count(rate.group(1)), period(rate.group(2)));
    }

    /** The currency of an amount or a rate, such as {@code 50 USD/month}; null if it is no money. */
    public static @Nullable String currencyOf(String text) {
        Matcher money = MONEY.matcher(text);
        return money.matches()
                ? requireNonNullElse(money.group(2), money.group(3)).toUpperCase(Locale.ROOT)
                : null;
    }

    /** The millionths in an amount of money, with or without its currency and a period. */
    public static long amount(String text) {
        Matcher money = MONEY.matcher(text);
        String number = money.matches() ? requireNonNullElse(money.group(1), money.group(4)) : text;
        if (ONE_SEPARATOR.matcher(number).matches()) {
            throw new IllegalArgumentException(
                    number + " is ambiguous: write thousands as in 1500, and decimals as in 1.50");
        }
        return millionths(number, Rate.MAX_COUNT);
    }

    /** A price or a factor, in millionths. */
    public static long millionths(String text) {
        return millionths(text, Rate.MAX_COST);
    }

    private static long millionths(String text, long most) {
        if (!DECIMAL.matcher(text).matches()
                || (text.contains(",") && ONE_SEPARATOR.matcher(text).matches())) {
            throw new IllegalArgumentException(
                    "expected a number with up to six decimals and no thousands separator, such as 2.50");
        }
        BigDecimal millionths = new BigDecimal(text.replace("_", "").replace(',', '.')).movePointRight(6);
        if (millionths.compareTo(BigDecimal.valueOf(most)) > 0) {
            throw new IllegalArgumentException("expected at most " + most / Rate.MAX_COST + "_000_000 of the currency");
        }
        return millionths.longValueExact();
    }

    /** Whether a valid rate is written as a size, such as {@code 500MB/h}. */
    public static boolean isSize(String rate) {
        Matcher parts = RATE.matcher(rate);
        return parts.matches() && SIZE.matcher(parts.group(1)).matches();
    }

    /** A whole number from 0 to 10^14, or one of Spring's data sizes, in which 1KB is 1024. */
    public static long count(String text) {
        Matcher size = SIZE.matcher(text);
        BigInteger count = size.matches() ? number(size.group(1)).multiply(bytesIn(size.group(2))) : number(text);
        if (count.compareTo(BigInteger.valueOf(Rate.MAX_COUNT)) > 0) {
            throw new IllegalArgumentException("expected at most 100_000_000_000_000, which as a size is 90TB");
        }
        return count.longValue();
    }

    /** Whether a length of time is zero, which {@link #duration} refuses. */
    public static boolean isNoTime(String text) {
        return text.matches("0+ ?(ms|s|m)?");
    }

    /** A length of time, such as {@code 15m}. */
    public static Period duration(String text) {
        if (!text.matches("\\d.*")) {
            throw new IllegalArgumentException("expected a length of time such as 30s, 15m or 1h");
        }
        return period(text);
    }

    private static BigInteger bytesIn(@Nullable String prefix) {
        DataUnit unit = DataUnit.fromSuffix(requireNonNullElse(prefix, "").toUpperCase(Locale.ROOT) + "B");
        return BigInteger.valueOf(DataSize.of(1, unit).toBytes());
    }

    private static BigInteger number(String text) {
        if (ONE_SEPARATOR.matcher(text).matches()) {
            throw new IllegalArgumentException(text
                    + " is ambiguous: it has a thousands separator in some countries and "
                    + "a decimal one in others; write " + text.replaceAll("\\D", "") + ", or another whole number");
        }
        if (FRACTION.matcher(text).matches()) {
            throw new IllegalArgumentException(
                    "expected a whole number; for a fraction use a smaller unit or a longer period, as in 1/2s");
        }
        if (text.length() > MAX_TEXT_LENGTH
                || !(DIGITS.matcher(text).matches() || GROUPED.matcher(text).matches())) {
            throw new IllegalArgumentException("expected a whole number in digits, such as 100 or 1_000_000");
        }
        return new BigInteger(NOT_A_DIGIT.matcher(text).replaceAll(""));
    }

    public static long positiveCount(String text) {
        long count = count(text);
        if (count == 0) {
            throw new IllegalArgumentException("expected at least 1");
        }
        return count;
    }

    static Period period(String text) {
        if (MONTH.contains(text) || text.equalsIgnoreCase(Period.LIFETIME.inWords())) {
            return MONTH.contains(text) ? Period.MONTH : Period.LIFETIME;
        }
        Matcher period = PERIOD.matcher(text);
        if (!period.matches()) {
            throw new IllegalArgumentException("expected a unit of time, as in 30s, 15m, h, d or month");
        }
        if (period.group(2).equals("M")) {
            throw new IllegalArgumentException("M is ambiguous: it could be minute or month; write m or month");
        }
        if (!WHOLE.matcher(period.group(1)).matches()) {
            throw new IllegalArgumentException("expected a period in whole units, such as 90s or 36h");
        }
        long amount = period.group(1).isEmpty() ? 1 : Long.parseLong(period.group(1));
        String unit = period.group(2).toLowerCase(Locale.ROOT);
        if (MONTH.contains(unit)) {
            if (amount != 1) {
                throw new IllegalArgumentException(
                        "a calendar month comes singly; write a longer period in days, as in 90d");
            }
            return Period.MONTH;
        }
        if (unit.equals(Period.LIFETIME.inWords())) {
            throw new IllegalArgumentException(
                    "only a limit can be for a lifetime, and that comes singly, as in 100/lifetime");
        }
        Duration length = lengthOf(unit).multipliedBy(amount);
        if (length.isZero() || length.compareTo(Period.MAX_LENGTH) > 0) {
            throw new IllegalArgumentException("expected a period from 1ms to 366d");
        }
        return Period.of(length);
    }

    private static Duration lengthOf(String unit) {
        Duration length = UNITS.get(unit);
        if (length == null) {
            String nearest =
                    Phrases.nearest(unit, List.of("second", "minute", "hour", "day", "week", "month", "lifetime"));
            throw new IllegalArgumentException("unknown unit of time; "
                    + (nearest == null
                            ? "expected ms, s, m, h, d, w, month or lifetime"
                            : "did you mean \"" + nearest + "\"?"));
        }
        return length;
    }

    private static void unit(Duration length, String... spellings) {
        for (String spelling : spellings) {
            UNITS.put(spelling, length);
        }
    }
}
